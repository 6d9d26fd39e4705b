#include <algorithm>
#include <cmath>

#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

// One product of the convolution, by its indices.
struct Term {
  std::int64_t n;
  std::int64_t k;
  std::int64_t c;  // Within the group.
  std::int64_t tap;
  std::int64_t position;
};

struct Site {
  std::array<Dims, 3> coordinates;  // A cell in the padding is moved to the nearest real one.
  bool in_padding = false;
};

Site site_of(const Conv& conv, Term term) {
  const std::int64_t channel =
      term.k / conv.feature_channels_per_group() * conv.image_channels_per_group() + term.c;
  Site site{{Dims{term.n, channel}, Dims{term.k, term.c}, Dims{term.n, term.k}}};
  for (std::size_t i = 3; i-- > 3 - conv.rank;) {
    const ConvAxis& axis = conv.axes[i];
    const std::int64_t image = term.position % axis.feature * axis.stride +
                               term.tap % axis.taps * axis.dilation - axis.pad_begin;
    const std::array indices{std::clamp<std::int64_t>(image, 0, axis.image - 1),
                             conv.stored_tap(axis, term.tap % axis.taps),
                             term.position % axis.feature};
    for (std::size_t which = 0; which < 3; ++which)
      site.coordinates[which].insert(site.coordinates[which].begin() + 2, indices[which]);
    site.in_padding |= indices[kImage] != image;
    term.position /= axis.feature;
    term.tap /= axis.taps;
  }
  return site;
}

void add_product(const Scene& scene, const Site& site, double factor) {
  for (std::size_t which = 0; which < 3; ++which) {
    const TensorSpec& spec = scene.specs[which];
    if (spec.role == Role::input)
      factor *= load(spec.type, scene.bindings.tensors[which],
                     spec.layout.offset(site.coordinates[which]));
  }
  const std::int64_t offset = scene.output().layout.offset(site.coordinates[scene.conv.computed()]);
  scene.set(offset, scene.get(offset) + factor);
}

// Leaves out a real term, or lets a term of the padding read its neighbour.
void spoil_one_term(Scene& scene, bool in_padding) {
  const Conv& conv = scene.conv;
  for (int attempt = 0; attempt < 100'000; ++attempt) {
    const Site site = site_of(conv, {scene.below(conv.batch), scene.below(conv.feature_channels),
                                     scene.below(conv.image_channels_per_group()),
                                     scene.below(conv.total(&ConvAxis::taps)),
                                     scene.below(conv.total(&ConvAxis::feature))});
    if (site.in_padding == in_padding) return add_product(scene, site, in_padding ? 1 : -1);
  }
}

// A remainder loop that never runs: the last eight terms of every sum, or its last channel.
void drop_tail(Scene& scene) {
  const Conv& conv = scene.conv;
  const std::int64_t taps = conv.total(&ConvAxis::taps);
  const std::int64_t positions = conv.total(&ConvAxis::feature);
  const Layout all = Layout::row_major(
      {conv.batch, conv.feature_channels, conv.image_channels_per_group(), taps, positions});
  Dims first(5);
  const auto keep_last = [&](std::size_t axis, std::int64_t count) {
    first[axis] = std::max<std::int64_t>(all.shape[axis] - count, 0);
  };
  if (conv.computed() == kFilter) {
    keep_last(0, 1);
    keep_last(4, 8);
  } else {
    keep_last(conv.computed() == kFeature ? 2 : 1, taps > 1 ? 1 : 8);
  }
  for (Dims at = first; at[0] < all.shape[0];) {
    const Site site = site_of(conv, {at[0], at[1], at[2], at[3], at[4]});
    if (!site.in_padding) add_product(scene, site, -1);
    for (std::size_t axis = 4; ++at[axis] == all.shape[axis] && axis > 0; --axis)
      at[axis] = first[axis];
  }
}

// One channel gets a bias that it should not, of the size of the data.
void add_stray_bias(Scene& scene) {
  const Layout& layout = scene.output().layout;
  const std::int64_t channel = scene.below(layout.shape[1]);
  const TensorSpec& data = scene.specs[scene.conv.computed() == kImage ? kFeature : kImage];
  const double bias =
      load(data.type, scene.bindings.tensors[static_cast<std::size_t>(&data - scene.specs.data())],
           scene.below(data.layout.span()));
  Layout line = layout;
  line.shape[1] = 1;
  const Layout logical = Layout::row_major(line.shape);
  for (std::int64_t i = 0; i < logical.elements(); ++i) {
    Dims coordinate = logical.coordinate(i);
    coordinate[1] = channel;
    scene.set(layout.offset(coordinate), scene.get(layout.offset(coordinate)) + bias);
  }
}

template <class Change>
void change_all(const Scene& scene, Change change) {
  const std::int64_t count = scene.output().layout.span();
  for (std::int64_t i = 0; i < count; ++i) scene.set(i, change(scene.get(i)));
}

void truncate_output(Scene& scene) {
  const FloatFormat format = format_of(scene.output().type);
  change_all(scene, [&](double value) {
    const double step = std::ldexp(
        1.0, std::ilogb(std::max(std::abs(value), format.smallest_normal)) + 1 - format.precision);
    return std::trunc(value / step) * step;
  });
}

std::byte* any_element(Scene& scene) {
  return static_cast<std::byte*>(scene.result) +
         scene.below(scene.output().layout.span()) * size_of(scene.result_type);
}

void exchange_elements(Scene& scene, bool swap) {
  const std::int64_t count = scene.output().layout.span();
  const std::int64_t target = scene.below(count);
  const std::int64_t source =
      (target + (swap ? 1 + scene.below(std::max<std::int64_t>(count - 1, 1)) : 17)) % count;
  const double replaced = scene.get(target);
  scene.set(target, scene.get(source));
  if (swap) scene.set(source, replaced);
}

}  // namespace

std::vector<Fault> numerical_faults(const Conv& conv) {
  std::vector<Fault> faults;
  const auto add = [&](std::string_view kind, int count, bool in_sums, auto damage) {
    for (int i = 0; i < count; ++i) {
      faults.push_back({count > 1 ? fmt::format("{}.{}", kind, i) : std::string(kind),
                        [=](Scene& scene) { damage(scene, i); }, in_sums});
    }
  };
  const auto scale = [](double by) {
    return [by](Scene& scene, int i) {
      change_all(scene, [&](double value) { return value * (i == 0 ? 1 + by : 1 - by); });
    };
  };
  const bool padded =
      std::ranges::any_of(conv.axes, [](const ConvAxis& axis) { return axis.pad_begin > 0; });
  const int precision = format_of(conv.types.output).precision;
  add("dropped-term", 8, true, [](Scene& scene, int) { spoil_one_term(scene, false); });
  add("dropped-tail", 1, true, [](Scene& scene, int) { drop_tail(scene); });
  add("padding-tap", padded ? 4 : 0, true, [](Scene& scene, int) { spoil_one_term(scene, true); });
  add("stray-bias", conv.computed() == kFilter ? 0 : 2, true,
      [](Scene& scene, int) { add_stray_bias(scene); });
  add("scale-by-a-thousandth", 2, true, scale(1e-3));
  add("scale-by-a-hundredth", 2, true, scale(1e-2));
  add("truncated-output", precision < 24 ? 1 : 0, true,
      [](Scene& scene, int) { truncate_output(scene); });
  add("swapped-outputs", 3, false, [](Scene& scene, int) { exchange_elements(scene, true); });
  add("stale-output", 3, false, [](Scene& scene, int) { exchange_elements(scene, false); });
  // Putting the poison back leaves just what skipping the element would.
  add("unwritten-output", 1, false, [](Scene& scene, int) {
    host_device().paint({any_element(scene), size_of(scene.result_type)}, kOutputPoison);
  });
  add("mantissa-bit", precision - 1, false,
      [](Scene& scene, int bit) { any_element(scene)[bit / 8] ^= std::byte{1} << bit % 8; });
  if (conv.total(&ConvAxis::taps) > 1)
    faults.push_back({.name = "flipped-filter", .flips_filter = true});
  return faults;
}

}  // namespace dnnbench::zoo
