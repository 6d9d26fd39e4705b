#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ops/conv.h"

namespace dnnbench {

// Evenly spaced target positions that the same taps reach. The feature map is one phase. The
// image has one per remainder of the stride, which spares its gradient all products with zero.
struct Phase {
  struct Axis {
    std::int64_t count = 1;  // Position j is target cell `first + j target_step`.
    std::int64_t first = 0;
    std::int64_t target_step = 1;
    std::int64_t target_size = 1;
    std::int64_t source_step = 1;  // It reads source cell `j source_step + offset` per tap.
    std::int64_t source_size = 1;
    std::int64_t least_offset = 0;
    std::int64_t most_offset = 0;
  };
  struct Tap {
    std::int64_t stored = 0;  // Row-major index within the filter's window.
    std::array<std::int64_t, 3> offset{};
    std::int64_t pixels = 0;  // The same, in the source's storage.
  };
  // A batch index and a position along each axis.
  using Position = std::array<std::int64_t, 4>;

  std::array<Axis, 3> axes;
  std::vector<Tap> taps;
  std::int64_t positions = 0;  // Over the whole batch.

  Position position(std::int64_t index) const {
    Position at{};
    for (std::size_t axis = 3; axis > 0; --axis) {
      at[axis] = index % axes[axis - 1].count;
      index /= axes[axis - 1].count;
    }
    at[0] = index;
    return at;
  }

  void advance(Position& at) const {
    std::size_t axis = 3;
    for (; axis > 0 && at[axis] + 1 == axes[axis - 1].count; --axis) at[axis] = 0;
    ++at[axis];
  }

  std::int64_t target_pixel(const Position& at) const {
    std::int64_t pixel = at[0];
    for (std::size_t i = 0; i < 3; ++i) {
      pixel = pixel * axes[i].target_size + axes[i].first + at[i + 1] * axes[i].target_step;
    }
    return pixel;
  }

  // -1 where the tap falls outside the source.
  std::int64_t source_pixel(const Position& at, const Tap& tap) const {
    std::int64_t pixel = at[0];
    for (std::size_t i = 0; i < 3; ++i) {
      const std::int64_t cell = at[i + 1] * axes[i].source_step + tap.offset[i];
      if (cell < 0 || cell >= axes[i].source_size) return -1;
      pixel = pixel * axes[i].source_size + cell;
    }
    return pixel;
  }

  // The pixel that offsets of 0 would read, if no tap falls outside the source.
  std::optional<std::int64_t> inner_pixel(const Position& at) const {
    std::int64_t pixel = at[0];
    for (std::size_t i = 0; i < 3; ++i) {
      const std::int64_t cell = at[i + 1] * axes[i].source_step;
      if (cell + axes[i].least_offset < 0 || cell + axes[i].most_offset >= axes[i].source_size)
        return std::nullopt;
      pixel = pixel * axes[i].source_size + cell;
    }
    return pixel;
  }

  // True if position i reads source pixel i and nothing else.
  bool is_pointwise() const;
};

// Positions in the feature map, which read the image. Taps are in stored order.
Phase feature_phase(const Conv& conv);
// Positions in the image, which read the feature map. Cells that no tap reaches are left out.
std::vector<Phase> image_phases(const Conv& conv);

}  // namespace dnnbench
