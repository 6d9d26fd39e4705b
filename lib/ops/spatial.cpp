#include "ops/spatial.h"

#include "ops/fuzzing.h"

namespace dnnbench {

Spatial Spatial::parse(Fields& fields) {
  Spatial result{{fields.batch('n'), fields.required_size('c', "channels")}};
  const auto depth = fields.size('d');
  const auto height = fields.size('h');
  const auto width = fields.size('w');
  if (depth && !height) throw InputError("d makes the problem 3-D, so it needs h too");
  if (depth) result.shape.push_back(*depth);
  if (height || !width) result.shape.push_back(height.value_or(1));
  result.shape.push_back(width.value_or(height.value_or(1)));
  result.order = AxisOrder::parse(fields.layout(looks_like_layout), result.axes());
  return result;
}

std::string random_layout(Dice& dice, std::size_t rank) {
  if (dice.chance(10)) return "," + dice.shuffled(axis_letters("nc", rank));
  return dice.chance(10) ? dice.pick({",nchw4", ",nchw32"}) : dice.pick({",nchw", ",nhwc"});
}

std::string Spatial::random_text(Dice& dice) {
  const auto rank = dice.pick<std::size_t>({1, 2, 2, 2, 3});
  std::string text = fmt::format("n{}", dice.edge_size(9));
  text += fmt::format("c{}", dice.edge_size(70));
  for (const char letter : axis_letters("", rank))
    text += fmt::format("{}{}", letter, dice.edge_size(Dims{200, 17, 6}[rank - 1]));
  return text + random_layout(dice, rank);
}

std::string Spatial::shape_text() const {
  std::string text;
  for (std::size_t i = 0; i < shape.size(); ++i) text += fmt::format("{}{}", axes()[i], shape[i]);
  return text;
}

std::vector<Spatial> Spatial::simplifications() const {
  std::vector<Spatial> all{{shape, {axes()}}};
  if (shape.size() > 3) {
    Spatial& flatter = all.emplace_back(Spatial{shape});
    flatter.shape.erase(flatter.shape.begin() + 2);
    flatter.order = {flatter.axes()};
  }
  for (std::size_t i = 0; i < shape.size(); ++i) {
    for (const std::int64_t less : smaller(shape[i], 1)) all.emplace_back(*this).shape[i] = less;
  }
  return all;
}

std::vector<TensorSpec> unary_tensors(TensorSpec x, TensorSpec y, bool backward) {
  x.name = "x";
  x.role = Role::input;
  y.name = backward ? "dy" : "y";
  y.role = backward ? Role::input : Role::output;
  if (!backward) return {x, y};
  const TensorSpec dx{"dx", Role::output, x.type, x.axes, x.layout};
  x.known_to_prepare = true;
  return {x, y, dx};
}

const Strings& forward_and_backward() {
  static const Strings names{"fwd", "bwd"};
  return names;
}

}  // namespace dnnbench
