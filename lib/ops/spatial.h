#pragma once

#include "core/dice.h"
#include "ops/axis_order.h"
#include "ops/fields.h"

namespace dnnbench {

// A batch of 1-D to 3-D images in some layout, as several families take one.
struct Spatial {
  Dims shape{1, 1, 1, 1};  // n, c, and then the last of d, h and w.
  AxisOrder order{"nchw"};

  // Takes n, c, d, h, w and the layout. Without h or w, both are 1.
  static Spatial parse(Fields& fields);
  // A shape, and then a layout after a comma.
  static std::string random_text(Dice& dice);

  std::string shape_text() const;
  std::string axes() const { return axis_letters("nc", shape.size() - 2); }
  Layout layout() const { return order.apply(shape, axes()); }
  std::int64_t cells() const { return volume(shape) / shape[0] / shape[1]; }
  TensorSpec tensor(std::string name, Role role, DataType type) const {
    return {std::move(name), role, type, axes(), layout()};
  }
  std::vector<Spatial> simplifications() const;
};

// A layout for a random problem, after a comma.
std::string random_layout(Dice& dice, std::size_t rank);

// x and y; or x, dy and dx, where a runner may read x untimed to make its own y.
std::vector<TensorSpec> unary_tensors(TensorSpec x, TensorSpec y, bool backward);

// Positions among those.
enum UnaryTensor : std::uint8_t { kX, kY, kDy = kY, kDx };

const Strings& forward_and_backward();

}  // namespace dnnbench
