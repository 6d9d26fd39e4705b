#include <algorithm>
#include <cmath>

#include "ops/conv.h"
#include "ops/dispatch.h"
#include "ops/matmul.h"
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
  const std::int64_t offset = scene.output().layout.offset(site.coordinates[scene.tensor]);
  scene.set(offset, scene.get(offset) + factor);
}

// Leaves out a real term, or lets a term of the padding read its neighbour.
void spoil_one_term(Scene& scene, const Conv& conv, bool in_padding) {
  for (int attempt = 0; attempt < 100'000; ++attempt) {
    const Site site = site_of(conv, {scene.below(conv.batch), scene.below(conv.feature_channels),
                                     scene.below(conv.image_channels_per_group()),
                                     scene.below(conv.total(&ConvAxis::taps)),
                                     scene.below(conv.total(&ConvAxis::feature))});
    if (site.in_padding == in_padding) return add_product(scene, site, in_padding ? 1 : -1);
  }
}

// A remainder loop that never runs: the last eight terms of every sum, or its last channel.
void drop_tail(Scene& scene, const Conv& conv) {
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

void drop_term(Scene& scene, std::int64_t item, std::int64_t row, std::int64_t column,
               std::int64_t term) {
  add_product(scene, {{Dims{item, row, term}, Dims{item, term, column}, Dims{item, row, column}}},
              -1);
}

void spoil_one_term(Scene& scene, const Matmul& matmul, bool) {
  const Dims at{scene.below(matmul.batch), scene.below(matmul.m), scene.below(matmul.n),
                scene.below(matmul.k)};
  drop_term(scene, at[0], at[1], at[2], at[3]);
}

void drop_tail(Scene& scene, const Matmul& matmul) {
  for (std::int64_t i = 0; i < matmul.batch * matmul.m * matmul.n; ++i) {
    for (std::int64_t term = std::max<std::int64_t>(matmul.k - 8, 0); term < matmul.k; ++term)
      drop_term(scene, i / matmul.n / matmul.m, i / matmul.n % matmul.m, i % matmul.n, term);
  }
}

// One channel gets a bias that it should not, of the size of the data.
void add_stray_bias(Scene& scene, const Contraction& sum) {
  const Layout& layout = scene.output().layout;
  const std::int64_t channel = scene.below(layout.shape[sum.bias_axis]);
  const TensorSpec& data = scene.specs[sum.data.tensor];
  const Dims source =
      Layout::row_major(data.layout.shape).coordinate(scene.below(data.layout.elements()));
  const double bias =
      load(data.type, scene.bindings.tensors[sum.data.tensor], data.layout.offset(source));
  Layout line = layout;
  line.shape[sum.bias_axis] = 1;
  const Layout logical = Layout::row_major(line.shape);
  for (std::int64_t i = 0; i < logical.elements(); ++i) {
    Dims coordinate = logical.coordinate(i);
    coordinate[sum.bias_axis] = channel;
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

// An integer wraps around, e5m2 overflows to infinity, and e4m3 to NaN.
void skip_saturation(Scene& scene) {
  const TensorSpec& output = scene.output();
  const Layout logical = Layout::row_major(output.layout.shape);
  for (std::int64_t i = 0; i < logical.elements(); ++i) {
    const std::int64_t offset = output.layout.offset(logical.coordinate(i));
    const double value = scene.unrounded[offset];
    if (is_within(output.type, value / 1.1)) continue;
    const std::int64_t overflow =
        (value < 0 ? 0x80 : 0) | (output.type == DataType::f8e5m2 ? 0x7c : 0x7f);
    static_cast<std::uint8_t*>(scene.result)[offset] =
        static_cast<std::uint8_t>(is_fp8(output.type) ? overflow : std::llround(value));
  }
}

void add_step_faults(std::vector<Fault>& faults, const Post& post) {
  for (std::ptrdiff_t i = 0; i < std::ssize(post.steps); ++i) {
    const PostStep& step = post.steps.begin()[i];
    const auto add = [&](std::string_view kind,
                         const std::function<void(std::vector<PostStep>&)>& edit) {
      faults.push_back({.name = fmt::format("{}.{}", kind, i),
                        .misread = [edit](Product& op) { edit(op.post.steps); }});
    };
    const auto erase = [i](std::vector<PostStep>& steps) { steps.erase(steps.begin() + i); };
    add((step.is_activation() ? "skipped-" : "dropped-") + step.name(), erase);
    if (step.kind == PostKind::bias)
      add("bias-twice", [i](std::vector<PostStep>& steps) { steps.begin()[i].a = 2; });
    if (step.kind == PostKind::relu6)
      add("unclipped-relu6", [i](std::vector<PostStep>& steps) { steps.begin()[i].b = HUGE_VAL; });
    if (step.kind == PostKind::amax && i + 1 < std::ssize(post.steps))
      add("late-amax",
          [i](std::vector<PostStep>& steps) { std::swap(steps.begin()[i], steps.begin()[i + 1]); });
  }
}

}  // namespace

std::vector<Fault> product_faults(const Product& op) {
  std::vector<Fault> faults = element_faults();
  const auto add = [&](std::string_view kind, int count, Moment moment, auto damage) {
    for (int i = 0; i < count; ++i) {
      faults.push_back({count > 1 ? fmt::format("{}.{}", kind, i) : std::string(kind),
                        [=](Scene& scene) { damage(scene, i); }, moment});
    }
  };
  const auto scale = [](double by) {
    return [by](Scene& scene, int i) {
      change_all(scene, [&](double value) { return value * (i == 0 ? 1 + by : 1 - by); });
    };
  };
  const auto spoil = [](bool in_padding) {
    return [in_padding](Scene& scene, int) {
      as_one_of<Conv, Matmul>(
          scene.op, [&](const auto& family) { spoil_one_term(scene, family, in_padding); });
    };
  };
  const auto* conv = dynamic_cast<const Conv*>(&op);
  const bool padded = conv != nullptr && std::ranges::any_of(conv->axes, [](const ConvAxis& axis) {
                        return axis.pad_begin > 0;
                      });
  const bool has_channels = conv == nullptr || conv->computed() != kFilter;
  const int precision = format_of(op.types.output).precision;
  const bool byte = size_of(op.types.output) == 1;
  add("dropped-term", 8, Moment::sums, spoil(false));
  add("dropped-tail", 1, Moment::sums, [](Scene& scene, int) {
    as_one_of<Conv, Matmul>(scene.op, [&](const auto& family) { drop_tail(scene, family); });
  });
  add("padding-tap", padded ? 4 : 0, Moment::sums, spoil(true));
  add("stray-bias", has_channels && op.post.empty() && !byte ? 2 : 0, Moment::sums,
      [sum = op.contraction()](Scene& scene, int) { add_stray_bias(scene, sum); });
  add("scale-by-a-thousandth", byte ? 0 : 2, Moment::unrounded, scale(1e-3));
  add("scale-by-a-hundredth", 2, Moment::unrounded, scale(1e-2));
  const bool whole = op.types.input == DataType::i8 && op.post.empty();
  add("truncated-output", precision < 24 && !whole ? 1 : 0, Moment::unrounded,
      [](Scene& scene, int) { truncate_output(scene); });
  add("missing-saturation", byte ? 1 : 0, Moment::stored,
      [](Scene& scene, int) { skip_saturation(scene); });
  add("mantissa-bit", op.post.empty() ? precision - 1 : 0, Moment::stored,
      [](Scene& scene, int bit) {
        static_cast<std::byte*>(
            scene.result)[scene.any_offset() * size_of(scene.result_type) + bit / 8] ^= std::byte{1}
                                                                                        << bit % 8;
      });
  if (conv != nullptr && conv->total(&ConvAxis::taps) > 1)
    faults.push_back({.name = "flipped-filter", .misread = [flip = !conv->flip](Product& same) {
                        dynamic_cast<Conv&>(same).flip = flip;
                      }});
  add_step_faults(faults, op.post);
  return faults;
}

}  // namespace dnnbench::zoo
