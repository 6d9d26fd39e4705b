// F(2,3) and F(4,3) after Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
#pragma once

#include <array>
#include <string_view>

#include "ops/conv.h"

namespace dnnbench::cpu {

template <std::size_t Rows, std::size_t Columns>
using Coefficients = std::array<std::array<double, Columns>, Rows>;

template <int Outputs>
struct WinogradMatrices;

template <>
struct WinogradMatrices<2> {
  static constexpr Coefficients<4, 4> kInput{
      {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
  static constexpr Coefficients<4, 3> kFilter{
      {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
  static constexpr Coefficients<2, 4> kOutput{{{1, 1, 1, 0}, {0, 1, -1, -1}}};
};

template <>
struct WinogradMatrices<4> {
  static constexpr Coefficients<6, 6> kInput{{{4, 0, -5, 0, 1, 0},
                                              {0, -4, -4, 1, 1, 0},
                                              {0, 4, -4, -1, 1, 0},
                                              {0, -2, -1, 2, 1, 0},
                                              {0, 2, -1, -2, 1, 0},
                                              {0, 4, 0, -5, 0, 1}}};
  static constexpr Coefficients<6, 3> kFilter{{{1 / 4.0, 0, 0},
                                               {-1 / 6.0, -1 / 6.0, -1 / 6.0},
                                               {-1 / 6.0, 1 / 6.0, -1 / 6.0},
                                               {1 / 24.0, 1 / 12.0, 1 / 6.0},
                                               {1 / 24.0, -1 / 12.0, 1 / 6.0},
                                               {0, 0, 1}}};
  static constexpr Coefficients<4, 6> kOutput{
      {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
};

inline constexpr std::string_view kNotWinogradShape =
    "needs a 2-D 3x3 filter without stride or dilation, and no filter gradient";

inline bool has_winograd_shape(const Conv& conv) {
  const auto fits = [](const ConvAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return conv.rank == 2 && fits(conv.axes[1]) && fits(conv.axes[2]) && conv.computed() != kFilter;
}

// The image's gradient is a forward convolution too, with the filter mirrored and its channel
// axes exchanged.
struct WinogradGeometry {
  explicit WinogradGeometry(const Conv& conv)
      : backward(conv.computed() == kImage),
        mirrored(conv.flip != backward),
        inputs(backward ? conv.feature_channels_per_group() : conv.image_channels_per_group()),
        outputs(backward ? conv.image_channels_per_group() : conv.feature_channels_per_group()) {
    for (std::size_t i = 0; i < 2; ++i) {
      const ConvAxis& axis = conv.axes[i + 1];
      source[i] = backward ? axis.feature : axis.image;
      target[i] = backward ? axis.image : axis.feature;
      pad[i] = backward ? 2 - axis.pad_begin : axis.pad_begin;
    }
  }

  bool backward;
  bool mirrored;
  std::int64_t inputs;  // Both are channels per group.
  std::int64_t outputs;
  std::array<std::int64_t, 2> source{};  // Height and width.
  std::array<std::int64_t, 2> target{};
  std::array<std::int64_t, 2> pad{};
};

}  // namespace dnnbench::cpu
