// The definition of convolution:
//   feature[n, k, p] = sum over c, t of image[n, c, p stride + t dilation - pad] filter[k, c, t]
// with c in the group of k. Each gradient sums the same products with another tensor held fixed.
#include <array>

#include "ref/conv.h"

namespace dnnbench {
namespace {

// Indices into the image, the filter and the feature map that meet in one product.
using Meeting = std::array<std::int64_t, 3>;

// The meetings along one axis in which the computed tensor has index `fixed`.
std::vector<Meeting> meetings(const Conv& conv, const ConvAxis& axis, std::int64_t fixed) {
  std::vector<Meeting> found;
  const auto consider = [&](std::int64_t tap, std::int64_t feature) {
    const std::int64_t image = feature * axis.stride + tap * axis.dilation - axis.pad_begin;
    const Meeting meeting{image, conv.stored_tap(axis, tap), feature};
    if (image >= 0 && image < axis.image && feature >= 0 && feature < axis.feature &&
        meeting[conv.computed()] == fixed) {
      found.push_back(meeting);
    }
  };
  if (conv.computed() == kFilter) {
    for (std::int64_t feature = 0; feature < axis.feature; ++feature) {
      consider(conv.stored_tap(axis, fixed), feature);
    }
  } else {
    for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
      const std::int64_t reaching = (fixed + axis.pad_begin - tap * axis.dilation) / axis.stride;
      consider(tap, conv.computed() == kFeature ? fixed : reaching);
    }
  }
  return found;
}

// The meetings of the two leading axes, each pair of indices flattened to one.
std::vector<Meeting> channel_meetings(const Conv& conv, std::int64_t first, std::int64_t second) {
  const std::int64_t inputs = conv.image_channels_per_group();
  const std::int64_t outputs = conv.feature_channels_per_group();
  std::vector<Meeting> found;
  const auto add = [&](std::int64_t n, std::int64_t k, std::int64_t c_in_group) {
    found.push_back({n * conv.image_channels + k / outputs * inputs + c_in_group,
                     k * inputs + c_in_group, n * conv.feature_channels + k});
  };
  if (conv.computed() == kFeature) {
    for (std::int64_t c = 0; c < inputs; ++c) add(first, second, c);
  } else if (conv.computed() == kImage) {
    for (std::int64_t k = 0; k < outputs; ++k)
      add(first, second / inputs * outputs + k, second % inputs);
  } else {
    for (std::int64_t n = 0; n < conv.batch; ++n) add(n, first, second);
  }
  return found;
}

Meeting extend(const Meeting& outer, const ConvAxis& axis, const Meeting& inner) {
  return {outer[kImage] * axis.image + inner[kImage], outer[kFilter] * axis.taps + inner[kFilter],
          outer[kFeature] * axis.feature + inner[kFeature]};
}

}  // namespace

double plain_element(const Conv& conv, const Inputs& inputs, const Dims& coordinate) {
  std::array<std::vector<Meeting>, 3> along;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool present = axis >= 3 - conv.rank;
    along[axis] = meetings(conv, conv.axes[axis], present ? coordinate[axis + conv.rank - 1] : 0);
  }
  const std::size_t left = (conv.computed() + 1U) % 3;
  const std::size_t right = (conv.computed() + 2U) % 3;
  double sum = 0;
  for (const Meeting& channel : channel_meetings(conv, coordinate[0], coordinate[1])) {
    for (const Meeting& depth : along[0]) {
      for (const Meeting& height : along[1]) {
        const Meeting row = extend(extend(channel, conv.axes[0], depth), conv.axes[1], height);
        for (const Meeting& width : along[2]) {
          const Meeting index = extend(row, conv.axes[2], width);
          sum += inputs[left].at(index[left]) * inputs[right].at(index[right]);
        }
      }
    }
  }
  return sum;
}

}  // namespace dnnbench
