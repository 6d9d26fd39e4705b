// Direct convolution on channels-last tensors, vectorised over the channels that it writes.
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/conv_kernel.h"
#include "cpu/register_tile.h"

namespace dnnbench::cpu {
namespace {

constexpr std::int64_t kColumnsPerTask = 64;
constexpr std::int64_t kPixelsPerTask = std::int64_t{16} * kTileRows;

// With too few output channels to fill a vector, the inputs fill it instead.
bool uses_dot_products(const Conv& conv) {
  const std::int64_t image = conv.image_channels_per_group();
  const std::int64_t feature = conv.feature_channels_per_group();
  if (conv.computed() == kImage) return image < 4 && feature >= 16;
  return conv.computed() == kFeature && feature < 4 && image >= 16;
}

// Along one axis: which source cell each tap brings to each target cell.
struct AxisMap {
  std::int64_t targets = 1;
  std::int64_t sources = 1;
  std::int64_t taps = 1;
  Dims order;   // Target cells, those that the same taps reach next to each other.
  Dims source;  // [target][stored tap]; -1 for none.

  AxisMap(const Conv& conv, const ConvAxis& axis) : taps(axis.taps) {
    const bool backward = conv.computed() == kImage;
    targets = backward ? axis.image : axis.feature;
    sources = backward ? axis.feature : axis.image;
    source.assign(static_cast<std::size_t>(targets * taps), -1);
    for (std::int64_t feature = 0; feature < axis.feature; ++feature) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t image = feature * axis.stride - axis.pad_begin + tap * axis.dilation;
        if (image < 0 || image >= axis.image) continue;
        source[static_cast<std::size_t>((backward ? image : feature) * taps +
                                        conv.stored_tap(axis, tap))] = backward ? feature : image;
      }
    }
    const std::int64_t period = backward ? std::min(axis.stride, targets) : 1;
    for (std::int64_t first = 0; first < period; ++first) {
      for (std::int64_t cell = first; cell < targets; cell += period) order.push_back(cell);
    }
  }
};

template <class T>
class Direct {
 public:
  explicit Direct(const Conv& conv)
      : conv_(conv),
        backward_(conv.computed() == kImage),
        maps_{AxisMap(conv, conv.axes[0]), AxisMap(conv, conv.axes[1]),
              AxisMap(conv, conv.axes[2])},
        inputs_(backward_ ? conv.feature_channels_per_group() : conv.image_channels_per_group()),
        outputs_(backward_ ? conv.image_channels_per_group() : conv.feature_channels_per_group()),
        pixels_(conv.batch * maps_[0].targets * maps_[1].targets * maps_[2].targets),
        zeros_(static_cast<std::size_t>(inputs_)) {}

  void operator()(const std::array<void*, 3>& tensors, void*) const {
    T* const image = static_cast<T*>(tensors[kImage]);
    T* const filter = static_cast<T*>(tensors[kFilter]);
    T* const feature = static_cast<T*>(tensors[kFeature]);
    if (conv_.computed() == kFilter) return filter_gradient(image, feature, filter);
    const T* const source = backward_ ? feature : image;
    T* const target = backward_ ? image : feature;
    const std::int64_t chunks = ceil_div(pixels_, kPixelsPerTask);
    const std::int64_t blocks = ceil_div(outputs_, kColumnsPerTask);
    parallel_tasks(conv_.is_depthwise() ? chunks : conv_.groups * blocks * chunks,
                   [&](std::int64_t task, int) {
                     const std::int64_t begin = task % chunks * kPixelsPerTask;
                     const std::int64_t end = std::min(begin + kPixelsPerTask, pixels_);
                     const std::int64_t column = task / chunks % blocks * kColumnsPerTask;
                     vectorized([&](auto width) {
                       if (conv_.is_depthwise())
                         return depthwise(source, filter, target, begin, end);
                       if (uses_dot_products(conv_))
                         return dot_products(source, filter, target, task / chunks, begin, end);
                       for (std::int64_t first = begin; first < end; first += kTileRows) {
                         for_each_tile<T, width>(
                             column, std::min(column + kColumnsPerTask, outputs_),
                             [&](auto tile, std::int64_t at) {
                               pixel_tile(tile, source, filter, target, task / chunks / blocks, at,
                                          first, std::min<std::int64_t>(kTileRows, end - first));
                             });
                       }
                     });
                   });
  }

 private:
  struct Pixel {
    std::int64_t batch;
    std::int64_t target;                         // Its index in the tensor.
    std::array<const std::int64_t*, 3> sources;  // Per axis and tap.
  };

  Pixel pixel(std::int64_t index) const {
    Pixel result{};
    std::int64_t step = 1;
    for (std::size_t axis = 3; axis-- > 0;) {
      const AxisMap& map = maps_[axis];
      const std::int64_t cell = map.order[static_cast<std::size_t>(index % map.targets)];
      index /= map.targets;
      result.sources[axis] = map.source.data() + cell * map.taps;
      result.target += cell * step;
      step *= map.targets;
    }
    result.batch = index;
    result.target += index * step;
    return result;
  }

  // Calls body(tap, source_of) per tap; source_of(pixel) is a source pixel's index, or -1.
  template <class Body>
  void for_each_tap(Body body) const {
    std::int64_t tap = 0;
    for (std::int64_t t = 0; t < maps_[0].taps; ++t) {
      for (std::int64_t r = 0; r < maps_[1].taps; ++r) {
        for (std::int64_t s = 0; s < maps_[2].taps; ++s) {
          body(tap++, [&](const Pixel& at) -> std::int64_t {
            const std::int64_t d = at.sources[0][t];
            const std::int64_t h = at.sources[1][r];
            const std::int64_t w = at.sources[2][s];
            if (d < 0 || h < 0 || w < 0) return -1;
            return ((at.batch * maps_[0].sources + d) * maps_[1].sources + h) * maps_[2].sources +
                   w;
          });
        }
      }
    }
  }

  template <class Tile>
  void pixel_tile(Tile& tile, const T* source, const T* filter, T* target, std::int64_t group,
                  std::int64_t column, std::int64_t first, std::int64_t count) const {
    std::array<Pixel, kTileRows> pixels;
    for (int row = 0; row < kTileRows; ++row)
      pixels[row] = pixel(first + std::min<std::int64_t>(row, count - 1));
    // Forward the filter is [tap][input][all outputs], and backward [tap][all inputs][output].
    const std::int64_t input_step = backward_ ? outputs_ : outputs_ * conv_.groups;
    const T* const weights = filter + column + group * outputs_ * (backward_ ? inputs_ : 1);
    for_each_tap([&](std::int64_t tap, auto source_of) {
      typename Tile::Rows rows;
      bool reached = false;
      for (int row = 0; row < kTileRows; ++row) {
        const std::int64_t index = source_of(pixels[row]);
        rows[row] = index < 0 ? zeros_.data() : source + (index * conv_.groups + group) * inputs_;
        reached |= index >= 0;
      }
      if (reached)
        tile.add(rows, 1, weights + tap * conv_.groups * inputs_ * outputs_, input_step, inputs_);
    });
    tile.store(count, [&](int row) {
      return target + (pixels[row].target * conv_.groups + group) * outputs_ + column;
    });
  }

  void dot_products(const T* source, const T* filter, T* target, std::int64_t group,
                    std::int64_t begin, std::int64_t end) const {
    // Forward the filter is [tap][all outputs][input], and backward [tap][output][all inputs].
    const std::int64_t output_step = backward_ ? inputs_ * conv_.groups : inputs_;
    const T* const weights = filter + group * inputs_ * (backward_ ? 1 : outputs_);
    for (std::int64_t index = begin; index < end; ++index) {
      const Pixel at = pixel(index);
      T* const sums = target + (at.target * conv_.groups + group) * outputs_;
      std::fill_n(sums, outputs_, T{0});
      for_each_tap([&](std::int64_t tap, auto source_of) {
        const std::int64_t from = source_of(at);
        for (std::int64_t j = 0; from >= 0 && j < outputs_; ++j) {
          sums[j] +=
              dot(source + (from * conv_.groups + group) * inputs_,
                  weights + tap * conv_.groups * inputs_ * outputs_ + j * output_step, inputs_);
        }
      });
    }
  }

  static T dot(const T* left, const T* right, std::int64_t count) {
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t i = 0; i < count; ++i) sum += left[i] * right[i];
    return sum;
  }

  static void multiply_add(const T* left, const T* right, T* __restrict sums, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) sums[i] += left[i] * right[i];
  }

  void depthwise(const T* source, const T* filter, T* target, std::int64_t begin,
                 std::int64_t end) const {
    const std::int64_t channels = conv_.groups;
    for (std::int64_t index = begin; index < end; ++index) {
      const Pixel at = pixel(index);
      std::fill_n(target + at.target * channels, channels, T{0});
      for_each_tap([&](std::int64_t tap, auto source_of) {
        const std::int64_t from = source_of(at);
        if (from >= 0)
          multiply_add(source + from * channels, filter + tap * channels,
                       target + at.target * channels, channels);
      });
    }
  }

  // Calls body(image pixel, feature pixel, count) for each row of features that a tap reaches.
  template <class Body>
  void for_each_reached_row(std::int64_t tap, Body body) const {
    const auto source = [&](std::size_t axis, std::int64_t cell, std::int64_t stored) {
      return maps_[axis]
          .source[static_cast<std::size_t>(cell * maps_[axis].taps + stored % maps_[axis].taps)];
    };
    std::int64_t begin = 0;
    std::int64_t end = maps_[2].targets;
    while (begin < end && source(2, begin, tap) < 0) ++begin;
    while (begin < end && source(2, end - 1, tap) < 0) --end;
    if (begin == end) return;
    std::int64_t row = 0;
    for (std::int64_t n = 0; n < conv_.batch; ++n) {
      for (std::int64_t z = 0; z < maps_[0].targets; ++z) {
        const std::int64_t d = source(0, z, tap / maps_[2].taps / maps_[1].taps);
        for (std::int64_t y = 0; y < maps_[1].targets; ++y, ++row) {
          const std::int64_t h = source(1, y, tap / maps_[2].taps);
          if (d < 0 || h < 0) continue;
          body(((n * maps_[0].sources + d) * maps_[1].sources + h) * maps_[2].sources +
                   source(2, begin, tap),
               row * maps_[2].targets + begin, end - begin);
        }
      }
    }
  }

  void depthwise_filter_gradient(const T* image, const T* feature, T* filter,
                                 std::int64_t tap) const {
    const std::int64_t channels = conv_.groups;
    std::fill_n(filter + tap * channels, channels, T{0});
    for_each_reached_row(tap, [&](std::int64_t from, std::int64_t at, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        multiply_add(image + (from + i * conv_.axes[2].stride) * channels,
                     feature + (at + i) * channels, filter + tap * channels, channels);
      }
    });
  }

  void filter_gradient(const T* image, const T* feature, T* filter) const {
    const std::int64_t taps = conv_.total(&ConvAxis::taps);
    if (conv_.is_depthwise()) {
      return parallel_tasks(taps, [&](std::int64_t tap, int) {
        vectorized([&](auto) { depthwise_filter_gradient(image, feature, filter, tap); });
      });
    }
    const std::int64_t strips = ceil_div(inputs_, kTileRows);
    const std::int64_t blocks = ceil_div(outputs_, kColumnsPerTask);
    parallel_tasks(conv_.groups * blocks * taps * strips, [&](std::int64_t task, int) {
      const std::int64_t input = task % strips * kTileRows;
      const std::int64_t count = std::min<std::int64_t>(kTileRows, inputs_ - input);
      const std::int64_t tap = task / strips % taps;
      const std::int64_t column = task / strips / taps % blocks * kColumnsPerTask;
      const std::int64_t group = task / strips / taps / blocks;
      vectorized([&](auto width) {
        for_each_tile<T, width>(
            column, std::min(column + kColumnsPerTask, outputs_), [&](auto tile, std::int64_t at) {
              const std::int64_t output = group * outputs_ + at;
              for_each_reached_row(
                  tap, [&](std::int64_t from, std::int64_t pixel, std::int64_t length) {
                    typename decltype(tile)::Rows rows;
                    for (int row = 0; row < kTileRows; ++row) {
                      rows[row] = image + from * conv_.image_channels + group * inputs_ + input +
                                  std::min<std::int64_t>(row, count - 1);
                    }
                    tile.add(rows, conv_.axes[2].stride * conv_.image_channels,
                             feature + pixel * conv_.feature_channels + output,
                             conv_.feature_channels, length);
                  });
              tile.store(count, [&](int row) {
                return filter + (tap * inputs_ + input + row) * conv_.feature_channels + output;
              });
            });
      });
    });
  }

  const Conv& conv_;
  bool backward_;
  std::array<AxisMap, 3> maps_;
  std::int64_t inputs_;  // Both are channels per group.
  std::int64_t outputs_;
  std::int64_t pixels_;
  std::vector<T> zeros_;
};

}  // namespace

ConvKernel direct_kernel(const Conv& conv) {
  const bool image_channels_inner = (conv.computed() == kImage) != uses_dot_products(conv);
  return with_wide_type(compute_type(conv), [&]<class T>(T) {
    return ConvKernel{channels_last_layouts(conv, image_channels_inner ? "hwoi" : "hwio"), 0,
                      Direct<T>(conv)};
  });
}

}  // namespace dnnbench::cpu
