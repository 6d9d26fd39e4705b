// Random convolutions, and the steps that shrink one.
#include <algorithm>
#include <functional>

#include "ops/conv.h"
#include "ops/fuzzing.h"
#include "ops/spatial.h"

namespace dnnbench {
namespace {

std::string random_padding(Dice& dice, std::int64_t taps) {
  if (dice.chance(25)) return "0";
  if (dice.chance(55)) return std::to_string(taps / 2);
  if (dice.chance(25)) return dice.pick({"same", "same-lower", "full"});
  const std::int64_t begin = dice.between(0, taps + 2);  // Can be wider than the filter.
  return fmt::format("{}:{}", begin, dice.chance(50) ? begin : dice.between(0, taps + 2));
}

std::string random_storage(Dice& dice, std::size_t rank) {
  std::string text = random_product_attributes(dice);
  text += random_layout(dice, rank);
  if (dice.chance(12)) text += ",filter=" + dice.shuffled(axis_letters("oi", rank));
  return text;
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
  text += random_storage(dice, rank);
  // Libraries fuse and quantise mostly the forward pass.
  const bool inference =
      text.find("post=") != std::string::npos || text.find(",i8") != std::string::npos;
  return text + "," + (inference && dice.chance(75) ? passes().front() : dice.pick(passes()));
}

std::vector<std::string> Conv::simplifications() const {
  // spec() prints only the input sizes, so parsing it again derives the rest.
  Shrinker shrinker(*this);
  const auto plain_storage = [](Conv& other) {
    other.activation_order = {axis_letters("nc", other.rank)};
    other.filter_order.reset();
  };

  if (rank > 1) shrinker.change([&](Conv& other) { --other.rank, plain_storage(other); });
  shrinker.change(plain_storage);
  shrinker.change([](Conv& other) { other.filter_order.reset(); });
  shrinker.change([](Conv& other) { other.flip = false; });
  shrinker.change([](Conv& other) { other.transposed = false; });
  shrinker.simplify_arithmetic();
  shrinker.change([](Conv& other) { other.pass = ConvPass::forward; });
  shrinker.shrink(batch, 1, [](Conv& other, std::int64_t less) { other.batch = less; });
  shrinker.shrink(groups, 1, [&](Conv& other, std::int64_t less) {
    other.groups = less;
    other.image_channels = less * image_channels_per_group();
    other.feature_channels = less * feature_channels_per_group();
  });
  shrinker.change([](Conv& other) { other.groups = 1; });
  for (const auto channels : {&Conv::image_channels, &Conv::feature_channels}) {
    shrinker.shrink(this->*channels / groups, 1,
                    [&](Conv& other, std::int64_t less) { other.*channels = less * groups; });
  }
  shrinker.shrink_window(transposed ? &ConvAxis::feature : &ConvAxis::image);
  return shrinker.take();
}

}  // namespace dnnbench
