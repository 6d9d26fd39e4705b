// Random convolutions, and the steps that shrink one.
#include <algorithm>
#include <functional>

#include "core/fill.h"
#include "ops/conv.h"

namespace dnnbench {
namespace {

// Unlike the distributions of <random>, this gives the same draws everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : key_(seed) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + random_bits(key_, draws_++) % (most - least + 1);
  }
  bool chance(int percent) { return between(0, 99) < percent; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  // Kernels break at 1, at primes and next to multiples of their tiles.
  std::int64_t edge_size(std::int64_t most) {
    std::int64_t size = between(1, most);
    if (chance(15)) {
      size = 1;
    } else if (chance(30)) {
      size = pick({2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 61, 67, 127, 131});
    } else if (chance(60)) {
      size = pick({4, 8, 16, 16, 24, 32, 32, 48, 64, 64, 96, 128});
      size += pick({-1, 0, 0, 0, 1, 3});
    }
    return size <= most ? size : between(1, most);
  }

  std::string shuffled(std::string letters) {
    for (std::int64_t i = std::ssize(letters) - 1; i > 0; --i) {
      std::swap(letters[static_cast<std::size_t>(i)],
                letters[static_cast<std::size_t>(between(0, i))]);
    }
    return letters;
  }

 private:
  std::uint64_t key_;
  std::int64_t draws_ = 0;
};

std::string random_padding(Dice& dice, std::int64_t taps) {
  if (dice.chance(25)) return "0";
  if (dice.chance(55)) return std::to_string(taps / 2);
  if (dice.chance(25)) return dice.pick({"same", "same-lower", "full"});
  const std::int64_t begin = dice.between(0, taps + 2);  // Can be wider than the filter.
  return fmt::format("{}:{}", begin, dice.chance(50) ? begin : dice.between(0, taps + 2));
}

std::string random_storage(Dice& dice, std::size_t rank) {
  const std::string type =
      dice.pick({"f32", "f32", "f32", "tf32", "f64", "f16", "f16", "bf16", "bf16"});
  std::string text = "," + type;
  if (type.ends_with("16") && dice.chance(8)) text += ",out=f32";
  if (type.ends_with("16") && dice.chance(8)) text += ",acc=" + type;
  if (dice.chance(10)) {
    text += "," + dice.shuffled(axis_letters("nc", rank));
  } else {
    text += dice.chance(10) ? dice.pick({",nchw4", ",nchw32"}) : dice.pick({",nchw", ",nhwc"});
  }
  if (dice.chance(12)) text += ",filter=" + dice.shuffled(axis_letters("oi", rank));
  return text;
}

// Values below `value` and not below `least`, boldest first. Steps by powers of two keep the
// remainders that tiled kernels depend on.
Dims smaller(std::int64_t value, std::int64_t least) {
  Dims values{least, least + 1, least + 2, value / 2, value - 1};
  for (std::int64_t step = 2; step < value; step *= 2) {
    values.insert(values.end(), {value - step, value % step});
  }
  std::erase_if(values, [&](std::int64_t other) { return other < least || other >= value; });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace

std::string Conv::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  const auto rank = dice.pick<std::size_t>({1, 2, 2, 2, 2, 2, 3});
  const std::int64_t groups = dice.chance(25) ? dice.edge_size(32) : 1;
  const bool depthwise = groups > 1 && dice.chance(50);
  const std::int64_t widest = std::max<std::int64_t>((rank == 3 ? 40 : 136) / groups, 2);
  std::string text = fmt::format("n{}g{}", dice.edge_size(dice.chance(5) ? 33 : 4), groups);
  text += fmt::format("c{}", groups * (depthwise ? 1 : dice.edge_size(widest)));
  text += fmt::format("k{}",
                      groups * (depthwise ? dice.pick({1, 1, 1, 2, 3}) : dice.edge_size(widest)));

  // Most of a library's kernels serve only square windows, so those must be common.
  const bool square = dice.chance(65);
  const bool transposed = dice.chance(12);
  Strings pads;
  Strings strides;
  Strings dilations;
  Strings output_pads;
  std::int64_t taps = 0;
  for (std::size_t axis = 3 - rank; axis < 3; ++axis) {
    if (!square || pads.empty()) {
      taps = dice.pick({1, 1, 1, 2, 3, 3, 3, 3, 3, 4, 5, 7, rank == 3 ? 3 : 11});
      const std::int64_t stride = dice.pick({1, 1, 1, 1, 1, 2, 2, 2, 3, 5});
      pads.push_back(random_padding(dice, taps));
      strides.push_back(std::to_string(stride));
      dilations.push_back(std::to_string(dice.chance(15) ? dice.between(2, 4) : 1));
      output_pads.push_back(std::to_string(dice.between(0, stride - 1)));
    }
    const std::int64_t longest = Dims{300, 34, 10}[rank - 1] / (transposed ? 2 : 1);
    text += fmt::format("{}{}{}{}", "dhw"[axis], dice.edge_size(longest), "trs"[axis], taps);
  }
  text += fmt::format(",pad={},stride={},dilation={}", join(pads, "x"), join(strides, "x"),
                      join(dilations, "x"));
  if (transposed) text += ",transposed,output-pad=" + join(output_pads, "x");
  if (dice.chance(8)) text += ",flip";
  text += "," + passes()[static_cast<std::size_t>(dice.between(0, 2))];
  return text + random_storage(dice, rank);
}

std::vector<std::string> Conv::simplifications() const {
  Strings specs;
  const std::string own = spec();
  // spec() prints only the input sizes, so parsing it again derives the rest.
  const auto change = [&](const std::function<void(Conv&)>& edit) {
    Conv other = *this;
    edit(other);
    if (other.spec() != own) specs.push_back(other.spec());
  };
  const auto shrink = [&](std::int64_t value, std::int64_t least,
                          const std::function<void(Conv&, std::int64_t)>& set) {
    for (const std::int64_t less : smaller(value, least))
      change([&](Conv& other) { set(other, less); });
  };
  const auto plain_storage = [](Conv& other) {
    other.activation_order = {axis_letters("nc", other.rank)};
    other.filter_order.reset();
  };

  if (rank > 1) change([&](Conv& other) { --other.rank, plain_storage(other); });
  change(plain_storage);
  change([](Conv& other) { other.filter_order.reset(); });
  change([](Conv& other) { other.flip = false; });
  change([](Conv& other) { other.transposed = false; });
  change([](Conv& other) { other.types = {}; });
  change([](Conv& other) { other.types.output = other.types.input; });
  change([](Conv& other) { other.pass = ConvPass::forward; });
  shrink(batch, 1, [](Conv& other, std::int64_t less) { other.batch = less; });
  shrink(groups, 1, [&](Conv& other, std::int64_t less) {
    other.groups = less;
    other.image_channels = less * image_channels_per_group();
    other.feature_channels = less * feature_channels_per_group();
  });
  change([](Conv& other) { other.groups = 1; });
  for (const auto channels : {&Conv::image_channels, &Conv::feature_channels}) {
    shrink(this->*channels / groups, 1,
           [&](Conv& other, std::int64_t less) { other.*channels = less * groups; });
  }
  const auto input = transposed ? &ConvAxis::feature : &ConvAxis::image;
  for (std::size_t axis = 3 - rank; axis < 3; ++axis) {
    for (const auto size : {&ConvAxis::taps, &ConvAxis::dilation, &ConvAxis::pad_begin,
                            &ConvAxis::pad_end, input, &ConvAxis::stride}) {
      const bool padding = size == &ConvAxis::pad_begin || size == &ConvAxis::pad_end;
      shrink(axes[axis].*size, padding ? 0 : 1,
             [&](Conv& other, std::int64_t less) { other.axes[axis].*size = less; });
    }
  }
  return specs;
}

}  // namespace dnnbench
