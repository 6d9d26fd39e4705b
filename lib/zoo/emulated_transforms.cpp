#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "core/parallel.h"
#include "cpu/winograd_matrices.h"
#include "zoo/emulated_product.h"

namespace dnnbench::zoo {
namespace {

template <int Outputs>
class ShortWinograd {
 public:
  ShortWinograd(const Conv& conv, Operands operands)
      : shape_(conv),
        operands_(operands),
        rows_(ceil_div(shape_.target[0], Outputs)),
        columns_(ceil_div(shape_.target[1], Outputs)),
        tiles_(conv.batch * rows_ * columns_) {}

  void operator()(const Planes& planes) const {
    std::vector<Grid> sources(kPoints, Grid(tiles_, shape_.inputs));
    std::vector<Grid> weights(kPoints, Grid(shape_.inputs, shape_.outputs));
    for (std::int64_t input = 0; input < shape_.inputs; ++input) {
      for (std::int64_t tile = 0; tile < tiles_; ++tile) {
        transform(
            Matrices::kInput,
            [&](std::int64_t y, std::int64_t x) {
              const std::int64_t at = cell(tile, y - shape_.pad[0], x - shape_.pad[1], input,
                                           shape_.inputs, shape_.source);
              return at < 0 ? 0 : planes[shape_.backward ? kFeature : kImage][at];
            },
            [&](std::int64_t y, std::int64_t x, float value) {
              sources[point(y, x)].at(tile, input) = value;
            });
      }
      for (std::int64_t output = 0; output < shape_.outputs; ++output) {
        const float* const taps =
            planes[kFilter] + 9 * (shape_.backward ? input * shape_.outputs + output
                                                   : output * shape_.inputs + input);
        transform(
            Matrices::kFilter,
            [&](std::int64_t y, std::int64_t x) {
              return taps[shape_.mirrored ? 8 - 3 * y - x : 3 * y + x];
            },
            [&](std::int64_t y, std::int64_t x, float value) {
              weights[point(y, x)].at(input, output) = value;
            });
      }
    }
    const Emulation cores{.operands = operands_, .block = operands_ == Operands::f16 ? 16 : 8};
    std::vector<Grid> products;
    products.reserve(kPoints);
    for (std::size_t i = 0; i < kPoints; ++i)
      products.push_back(multiply(std::move(sources[i]), std::move(weights[i]), cores));
    for (std::int64_t i = 0; i < tiles_ * shape_.outputs; ++i) {
      const std::int64_t tile = i / shape_.outputs;
      const std::int64_t output = i % shape_.outputs;
      transform(
          Matrices::kOutput,
          [&](std::int64_t y, std::int64_t x) {
            return stored(products[point(y, x)].at(tile, output));
          },
          [&](std::int64_t y, std::int64_t x, float value) {
            const std::int64_t at = cell(tile, y, x, output, shape_.outputs, shape_.target);
            if (at >= 0) planes[shape_.backward ? kImage : kFeature][at] = value;
          });
    }
  }

 private:
  using Matrices = cpu::WinogradMatrices<Outputs>;
  static constexpr std::size_t kPoints = std::size_t{Outputs + 2} * (Outputs + 2);

  static std::size_t point(std::int64_t y, std::int64_t x) {
    return static_cast<std::size_t>(y * (Outputs + 2) + x);
  }
  float stored(float value) const {
    return operands_ == Operands::f16 ? shorten(value, operands_, false) : value;
  }

  std::int64_t cell(std::int64_t tile, std::int64_t y, std::int64_t x, std::int64_t channel,
                    std::int64_t channels, const std::array<std::int64_t, 2>& size) const {
    y += tile / columns_ % rows_ * Outputs;
    x += tile % columns_ * Outputs;
    if (y < 0 || y >= size[0] || x < 0 || x >= size[1]) return -1;
    return ((tile / columns_ / rows_ * channels + channel) * size[0] + y) * size[1] + x;
  }

  template <std::size_t Rows, std::size_t Columns, class Get, class Put>
  void transform(const cpu::Coefficients<Rows, Columns>& matrix, Get get, Put put) const {
    const auto dot = [&](std::size_t row, auto element) {
      float sum = 0;
      for (std::size_t j = 0; j < Columns; ++j)
        sum += static_cast<float>(matrix[row][j]) * element(j);
      return sum;
    };
    for (std::size_t y = 0; y < Rows; ++y) {
      std::array<float, Columns> half{};
      for (std::size_t x = 0; x < Columns; ++x) {
        half[x] = stored(dot(y, [&](std::size_t j) {
          return get(static_cast<std::int64_t>(j), static_cast<std::int64_t>(x));
        }));
      }
      for (std::size_t x = 0; x < Rows; ++x) {
        put(static_cast<std::int64_t>(y), static_cast<std::int64_t>(x),
            dot(x, [&](std::size_t j) { return half[j]; }));
      }
    }
  }

  cpu::WinogradGeometry shape_;
  Operands operands_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t tiles_;
};

using Complex = std::complex<float>;
using Spectrum = std::vector<Complex>;

// Without the checks for infinity that make the standard product a library call.
Complex times(Complex left, Complex right) {
  return {left.real() * right.real() - left.imag() * right.imag(),
          left.real() * right.imag() + left.imag() * right.real()};
}

class FftConvolution {
 public:
  explicit FftConvolution(const Conv& conv) : conv_(conv) {
    for (const ConvAxis& axis : conv.axes) {
      side_ = std::max(side_, std::bit_ceil(static_cast<std::size_t>(axis.image + axis.pad_begin +
                                                                     axis.pad_end)));
    }
    for (std::size_t i = 0; i < side_ / 2; ++i) {
      roots_.emplace_back(std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(side_)));
    }
  }

  void operator()(const Planes& planes) const {
    const std::array<std::int64_t, 3> counts{conv_.batch * conv_.image_channels,
                                             conv_.feature_channels * conv_.image_channels,
                                             conv_.batch * conv_.feature_channels};
    std::array<std::vector<Spectrum>, 3> spectra;
    for (const ConvTensor which : {kImage, kFilter, kFeature}) {
      spectra[which].assign(static_cast<std::size_t>(counts[which]), Spectrum(side_ * side_));
      if (which == conv_.computed()) continue;
      parallel_tasks(counts[which], [&](std::int64_t plane, int) {
        Spectrum& spectrum = spectra[which][static_cast<std::size_t>(plane)];
        for_each_cell(which, planes[which], plane,
                      [&](float& cell, std::size_t at) { spectrum[at] = cell; });
        transform(spectrum);
      });
    }
    for (std::int64_t i = 0; i < conv_.batch * counts[kFilter]; ++i) {
      const auto pick = [&](ConvTensor which, std::int64_t plane) {
        return spectra[which][static_cast<std::size_t>(plane)].data();
      };
      multiply_add(
          pick(kImage, i / counts[kFilter] * conv_.image_channels + i % conv_.image_channels),
          pick(kFilter, i % counts[kFilter]), pick(kFeature, i / conv_.image_channels));
    }
    parallel_tasks(counts[conv_.computed()], [&](std::int64_t plane, int) {
      Spectrum& spectrum = spectra[conv_.computed()][static_cast<std::size_t>(plane)];
      for (Complex& value : spectrum) value = std::conj(value);  // Makes the transform its inverse.
      transform(spectrum);
      for_each_cell(conv_.computed(), planes[conv_.computed()], plane,
                    [&](float& cell, std::size_t at) {
                      cell = spectrum[at].real() / static_cast<float>(side_ * side_);
                    });
    });
  }

 private:
  void multiply_add(Complex* image, Complex* filter, Complex* feature) const {
    const ConvTensor computed = conv_.computed();
    for (std::size_t i = 0; i < side_ * side_; ++i) {
      if (computed == kImage) image[i] += times(feature[i], filter[i]);
      if (computed == kFilter) filter[i] += times(image[i], std::conj(feature[i]));
      if (computed == kFeature) feature[i] += times(image[i], std::conj(filter[i]));
    }
  }

  template <class Visit>
  void for_each_cell(ConvTensor which, float* tensor, std::int64_t plane, Visit visit) const {
    const auto size = std::array{&ConvAxis::image, &ConvAxis::taps, &ConvAxis::feature}[which];
    const auto place = [&](const ConvAxis& axis, std::int64_t index) {
      if (which == kFilter) return static_cast<std::size_t>(conv_.stored_tap(axis, index));
      return static_cast<std::size_t>(which == kImage ? index + axis.pad_begin : index);
    };
    // NOLINTNEXTLINE(misc-const-correctness): visit writes.
    float* cell = tensor + plane * conv_.total(size);
    for (std::int64_t y = 0; y < conv_.axes[1].*size; ++y) {
      for (std::int64_t x = 0; x < conv_.axes[2].*size; ++x)
        visit(*cell++, place(conv_.axes[1], y) * side_ + place(conv_.axes[2], x));
    }
  }

  // Stockham's radix-2 transform of all columns at once, then the same on the transpose.
  void transform(Spectrum& values) const {
    Spectrum other(values.size());
    for (int axis = 0; axis < 2; ++axis) {
      for (std::size_t half = side_ / 2, run = side_; half >= 1; half /= 2, run *= 2) {
        for (std::size_t p = 0; p < half; ++p) {
          for (std::size_t q = 0; q < run; ++q) {
            const Complex first = values[p * run + q];
            const Complex second = values[(p + half) * run + q];
            other[2 * p * run + q] = first + second;
            other[(2 * p + 1) * run + q] = times(first - second, roots_[p * (side_ / 2 / half)]);
          }
        }
        values.swap(other);
      }
      for (std::size_t y = 0; y < side_; ++y) {
        for (std::size_t x = 0; x < y; ++x) std::swap(values[y * side_ + x], values[x * side_ + y]);
      }
    }
  }

  Conv conv_;
  std::size_t side_ = 1;
  Spectrum roots_;
};

}  // namespace

std::unique_ptr<Runner> short_winograd_runner(const Conv& conv, int outputs, Operands operands) {
  const std::string identity = fmt::format("winograd{}", outputs);
  if (outputs == 2) return remembering_runner(conv, identity, ShortWinograd<2>(conv, operands));
  return remembering_runner(conv, identity, ShortWinograd<4>(conv, operands));
}

std::unique_ptr<Runner> fft_runner(const Conv& conv) {
  return remembering_runner(conv, "fft", FftConvolution(conv));
}

}  // namespace dnnbench::zoo
