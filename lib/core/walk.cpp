#include "core/walk.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "core/tensor.h"

namespace dnnbench {

Walk plan_walk(const Layout& target, const Layout& source) {
  const std::int64_t block = std::max(target.block, source.block);
  const auto within_block = [](const Layout& layout) {
    return layout.block > 1 ? 1 : layout.strides[1];
  };
  const auto across_blocks = [&](const Layout& layout) {
    return layout.strides[1] * (block / layout.block);
  };
  std::vector<WalkAxis> axes;
  for (std::size_t axis = 0; axis < target.shape.size(); ++axis) {
    if (axis == 1 && block > 1) {
      axes.push_back({target.shape[1] / block, across_blocks(target), across_blocks(source)});
      axes.push_back({block, within_block(target), within_block(source)});
    } else {
      axes.push_back({target.shape[axis], target.strides[axis], source.strides[axis]});
    }
  }
  std::erase_if(axes, [](const WalkAxis& axis) { return axis.extent == 1; });
  std::ranges::sort(axes, std::greater{}, &WalkAxis::target_stride);

  Walk walk;
  for (const WalkAxis& axis : axes) {
    walk.elements *= axis.extent;
    WalkAxis& outer = walk.axes[std::max(walk.rank - 1, 0)];
    if (walk.rank > 0 && outer.target_stride == axis.target_stride * axis.extent &&
        outer.source_stride == axis.source_stride * axis.extent) {
      outer = {outer.extent * axis.extent, axis.target_stride, axis.source_stride};
    } else {
      walk.axes[walk.rank++] = axis;
    }
  }
  walk.rank = std::max(walk.rank, 1);
  return walk;
}

}  // namespace dnnbench
