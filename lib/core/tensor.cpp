#include "core/tensor.h"

#include <algorithm>

#include "core/walk.h"

namespace dnnbench {
namespace {

constexpr std::string_view kAxisDigits = "01234567";

}  // namespace

Layout Layout::dense(Dims shape, std::string_view axes, std::string_view order,
                     std::int64_t block) {
  Dims strides(shape.size());
  std::int64_t stride = block;
  for (std::size_t position = order.size(); position-- > 0;) {
    const std::size_t axis = axes.find(order[position]);
    strides.at(axis) = stride;
    stride = checked_product(stride, axis == 1 ? shape[axis] / block : shape[axis]);
  }
  return {std::move(shape), std::move(strides), block};
}

Layout Layout::row_major(Dims shape) {
  const std::string_view axes = kAxisDigits.substr(0, shape.size());
  return dense(std::move(shape), axes, axes);
}

Layout Layout::channels_last(Dims shape) {
  const std::string_view axes = kAxisDigits.substr(0, shape.size());
  std::string order(axes);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense(std::move(shape), axes, order);
}

Layout Layout::broadcast(Dims shape, std::size_t axis) {
  Dims strides(shape.size());
  strides[axis] = 1;
  return {std::move(shape), std::move(strides)};
}

std::int64_t Layout::span() const {
  Dims last = shape;
  for (std::int64_t& index : last) --index;
  return offset(last) + 1;
}

std::int64_t Layout::offset(const Dims& coordinate) const {
  std::int64_t sum = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t index = coordinate[axis];
    sum += axis == 1 ? index / block * strides[1] + index % block : index * strides[axis];
  }
  return sum;
}

Dims Layout::coordinate(std::int64_t offset) const {
  const Layout logical = row_major(shape);
  std::int64_t index = 0;
  const Walk walk = plan_walk(*this, logical);
  for (int axis = 0; axis < walk.rank; ++axis) {
    index += offset / walk.axes[axis].target_stride * walk.axes[axis].source_stride;
    offset %= walk.axes[axis].target_stride;
  }
  Dims result(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    result[axis] = index / logical.strides[axis] % shape[axis];
  }
  return result;
}

bool Layout::same_storage(const Layout& other) const {
  const Walk walk = plan_walk(*this, other);
  return std::all_of(walk.axes, walk.axes + walk.rank,
                     [](const WalkAxis& axis) { return axis.target_stride == axis.source_stride; });
}

}  // namespace dnnbench
