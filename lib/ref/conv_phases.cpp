#include "ref/conv_phases.h"

#include <algorithm>
#include <map>

namespace dnnbench {
namespace {

struct AxisPhase {
  Phase::Axis axis;
  std::vector<std::pair<std::int64_t, std::int64_t>> taps;  // Stored index and offset.
};

std::int64_t tap_start(const Conv& conv, const ConvAxis& axis, std::int64_t stored) {
  return conv.stored_tap(axis, stored) * axis.dilation - axis.pad_begin;
}

Phase combine(const Conv& conv, const AxisPhase& depth, const AxisPhase& height,
              const AxisPhase& width) {
  Phase phase{{depth.axis, height.axis, width.axis},
              {},
              conv.batch * depth.axis.count * height.axis.count * width.axis.count};
  for (const auto& [t, d] : depth.taps) {
    for (const auto& [r, h] : height.taps) {
      for (const auto& [s, w] : width.taps) {
        phase.taps.push_back({(t * conv.axes[1].taps + r) * conv.axes[2].taps + s,
                              {d, h, w},
                              (d * height.axis.source_size + h) * width.axis.source_size + w});
      }
    }
  }
  for (std::size_t i = 0; i < 3; ++i) {
    const auto [least, most] =
        std::ranges::minmax(phase.taps, {}, [i](const Phase::Tap& tap) { return tap.offset[i]; });
    phase.axes[i].least_offset = least.offset[i];
    phase.axes[i].most_offset = most.offset[i];
  }
  return phase;
}

std::vector<AxisPhase> image_axis_phases(const Conv& conv, const ConvAxis& axis) {
  std::map<std::int64_t, AxisPhase> by_first;
  for (std::int64_t stored = 0; stored < axis.taps; ++stored) {
    const std::int64_t start = tap_start(conv, axis, stored);
    const std::int64_t first = (start % axis.stride + axis.stride) % axis.stride;
    if (first >= axis.image) continue;
    AxisPhase& phase = by_first[first];
    phase.axis = {
        ceil_div(axis.image - first, axis.stride), first, axis.stride, axis.image, 1, axis.feature};
    phase.taps.emplace_back(stored, (first - start) / axis.stride);
  }
  std::vector<AxisPhase> phases;
  phases.reserve(by_first.size());
  for (auto& entry : by_first) phases.push_back(std::move(entry.second));
  return phases;
}

}  // namespace

bool Phase::is_pointwise() const {
  return taps.size() == 1 && taps.front().offset == std::array<std::int64_t, 3>{} &&
         std::ranges::all_of(axes, [](const Axis& axis) {
           return axis.source_step == 1 && axis.count == axis.source_size;
         });
}

Phase feature_phase(const Conv& conv) {
  std::array<AxisPhase, 3> along;
  for (std::size_t i = 0; i < 3; ++i) {
    const ConvAxis& axis = conv.axes[i];
    along[i].axis = {axis.feature, 0, 1, axis.feature, axis.stride, axis.image};
    for (std::int64_t stored = 0; stored < axis.taps; ++stored) {
      along[i].taps.emplace_back(stored, tap_start(conv, axis, stored));
    }
  }
  return combine(conv, along[0], along[1], along[2]);
}

std::vector<Phase> image_phases(const Conv& conv) {
  std::vector<Phase> phases;
  for (const AxisPhase& depth : image_axis_phases(conv, conv.axes[0])) {
    for (const AxisPhase& height : image_axis_phases(conv, conv.axes[1])) {
      for (const AxisPhase& width : image_axis_phases(conv, conv.axes[2])) {
        phases.push_back(combine(conv, depth, height, width));
      }
    }
  }
  return phases;
}

}  // namespace dnnbench
