#pragma once

#include <cstdint>

#include "core/element.h"

namespace dnnbench {

struct Layout;

struct WalkAxis {
  std::int64_t extent = 1;
  std::int64_t target_stride = 1;
  std::int64_t source_stride = 1;
};

struct WalkPosition {
  std::int64_t target = 0;
  std::int64_t source = 0;
};

// Visits two layouts of one shape together, in the target's storage order, with as few
// axes as possible. Plain data, so that GPU kernels take it by value.
struct Walk {
  static constexpr int kMaxRank = 8;
  int rank = 0;
  WalkAxis axes[kMaxRank];  // NOLINT(*-avoid-c-arrays): std::array is not device code.
  std::int64_t elements = 1;

  DNNBENCH_ELEMENT WalkPosition at(std::int64_t step) const {
    WalkPosition position;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const std::int64_t outer = axis == 0 ? 0 : step / axes[axis].extent;
      const std::int64_t index = step - outer * axes[axis].extent;
      position.target += index * axes[axis].target_stride;
      position.source += index * axes[axis].source_stride;
      step = outer;
    }
    return position;
  }
};

// If both layouts are blocked, their blocks must be equal.
Walk plan_walk(const Layout& target, const Layout& source);

// Calls run(position, count) for each stretch of the innermost axis within steps [begin, end).
template <class Run>
void for_each_run(const Walk& walk, std::int64_t begin, std::int64_t end, Run&& run) {
  const WalkAxis inner = walk.axes[walk.rank - 1];
  const WalkAxis outer = walk.rank > 1 ? walk.axes[walk.rank - 2] : WalkAxis{};
  // Divisions are slow, so they are only for where the second axis starts anew.
  while (begin < end) {
    std::int64_t done = begin % inner.extent;
    WalkPosition row = walk.at(begin - done);
    for (std::int64_t i = begin / inner.extent % outer.extent; i < outer.extent && begin < end;
         ++i, done = 0) {
      const std::int64_t count =
          inner.extent - done < end - begin ? inner.extent - done : end - begin;
      run(WalkPosition{row.target + done * inner.target_stride,
                       row.source + done * inner.source_stride},
          count);
      begin += count;
      row = {row.target + outer.target_stride, row.source + outer.source_stride};
    }
  }
}

}  // namespace dnnbench
