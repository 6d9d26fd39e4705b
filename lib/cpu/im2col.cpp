// Channels-first convolution that unfolds the image, a tile at a time, and calls GEMM.
#include <algorithm>

#include "core/blas.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/conv_kernel.h"

namespace dnnbench::cpu {
namespace {

constexpr std::int64_t kTilePositions = 512;
constexpr std::int64_t kTileDepth = 576;

template <class T>
class Im2col {
 public:
  explicit Im2col(const Conv& conv)
      : conv_(conv),
        inputs_(conv.image_channels_per_group()),
        outputs_(conv.feature_channels_per_group()),
        taps_(conv.total(&ConvAxis::taps)),
        cells_(conv.total(&ConvAxis::image)),
        positions_(conv.total(&ConvAxis::feature)) {
    // Tasks must not write the same elements, so each pass shares out a different loop.
    const std::int64_t planes = conv.batch * conv.groups;
    const std::int64_t plenty = thread_count();
    const ConvTensor computed = conv.computed();
    tile_ = balanced_piece(positions_, kTilePositions, computed == kFeature ? planes : plenty);
    const std::int64_t backward_jobs = computed == kImage ? planes : conv.groups;
    block_ =
        balanced_piece(inputs_, kTileDepth / taps_, computed == kFeature ? plenty : backward_jobs);
  }

  std::int64_t scratch_bytes() const {
    return thread_count() * tile_ * block_ * taps_ * std::int64_t{sizeof(T)};
  }

  void operator()(const std::array<void*, 3>& tensors, void* scratch) const {
    const std::int64_t tiles = ceil_div(positions_, tile_);
    const std::int64_t blocks = ceil_div(inputs_, block_);
    const ConvTensor computed = conv_.computed();
    const std::int64_t images = computed == kFilter ? 1 : conv_.batch;
    const std::int64_t parts = computed == kFeature ? tiles : blocks;
    parallel_tasks(images * conv_.groups * parts, [&](std::int64_t task, int thread) {
      const std::int64_t part = task % parts;
      const std::int64_t group = task / parts % conv_.groups;
      const std::int64_t image = task / parts / conv_.groups;
      T* const columns = static_cast<T*>(scratch) + thread * tile_ * block_ * taps_;
      const auto step = [&](std::int64_t n, std::int64_t block, std::int64_t tile) {
        multiply(tensors, columns, n, group, block * block_, tile * tile_);
      };
      if (computed == kFeature) {
        for (std::int64_t block = 0; block < blocks; ++block) step(image, block, part);
        return;
      }
      for (std::int64_t n = image; n < (computed == kFilter ? conv_.batch : image + 1); ++n) {
        for (std::int64_t tile = 0; tile < tiles; ++tile) step(n, part, tile);
      }
    });
  }

 private:
  // One block of channels against one tile of positions.
  void multiply(const std::array<void*, 3>& tensors, T* columns, std::int64_t n, std::int64_t group,
                std::int64_t channel, std::int64_t position) const {
    const std::int64_t channels = std::min(block_, inputs_ - channel);
    const std::int64_t width = std::min(tile_, positions_ - position);
    const std::int64_t depth = channels * taps_;
    T* const image = static_cast<T*>(tensors[kImage]) +
                     ((n * conv_.groups + group) * inputs_ + channel) * cells_;
    T* const filter =
        static_cast<T*>(tensors[kFilter]) + (group * outputs_ * inputs_ + channel) * taps_;
    T* const feature = static_cast<T*>(tensors[kFeature]) +
                       (n * conv_.groups + group) * outputs_ * positions_ + position;
    const std::int64_t filter_pitch = inputs_ * taps_;

    if (conv_.computed() == kImage) {
      gemm<T>(depth, width, outputs_, {filter, filter_pitch, true}, {feature, positions_}, columns,
              width);
      if (position == 0) std::fill_n(image, channels * cells_, T{0});
      return for_each_pair(image, columns, channels, position, width,
                           [](T& cell, T column) { cell += column; });
    }
    std::fill_n(columns, depth * width, T{0});
    for_each_pair(image, columns, channels, position, width,
                  [](T cell, T& column) { column = cell; });
    if (conv_.computed() == kFeature) {
      gemm<T>(outputs_, width, depth, {filter, filter_pitch}, {columns, width}, feature, positions_,
              channel > 0);
    } else {
      gemm<T>(outputs_, depth, width, {feature, positions_}, {columns, width, true}, filter,
              filter_pitch, n > 0 || position > 0);
    }
  }

  // Visits each entry of columns[channel, tap][position] with the image cell that it stands for.
  template <class Visit>
  void for_each_pair(T* image, T* columns, std::int64_t channels, std::int64_t first,
                     std::int64_t width, Visit visit) const {
    const ConvAxis& depth = conv_.axes[0];
    const ConvAxis& height = conv_.axes[1];
    const ConvAxis& row = conv_.axes[2];
    const auto start = [&](const ConvAxis& axis, std::int64_t stored) {
      return conv_.stored_tap(axis, stored % axis.taps) * axis.dilation - axis.pad_begin;
    };
    vectorized([&](auto) {
      for (std::int64_t tap = 0; tap < taps_; ++tap) {
        const std::int64_t w = start(row, tap);
        const std::int64_t inside_begin = std::max<std::int64_t>(ceil_div(-w, row.stride), 0);
        const std::int64_t inside_end = std::min(ceil_div(row.image - w, row.stride), row.feature);
        for (std::int64_t line = first / row.feature; line * row.feature < first + width; ++line) {
          const std::int64_t h =
              line % height.feature * height.stride + start(height, tap / row.taps);
          const std::int64_t d =
              line / height.feature * depth.stride + start(depth, tap / row.taps / height.taps);
          const std::int64_t begin = std::max(inside_begin, first - line * row.feature);
          const std::int64_t count =
              std::min(inside_end, first + width - line * row.feature) - begin;
          if (h < 0 || h >= height.image || d < 0 || d >= depth.image || count <= 0) continue;
          visit_rows(image + (d * height.image + h) * row.image + begin * row.stride + w,
                     columns + tap * width + line * row.feature + begin - first, channels,
                     taps_ * width, count, visit);
        }
      }
    });
  }

  template <class Visit>
  void visit_rows(T* __restrict cells, T* __restrict entries, std::int64_t channels,
                  std::int64_t pitch, std::int64_t count, Visit visit) const {
    const std::int64_t stride = conv_.axes[2].stride;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      for (std::int64_t i = 0; i < count; ++i)
        visit(cells[channel * cells_ + i * stride], entries[channel * pitch + i]);
    }
  }

  const Conv& conv_;
  std::int64_t inputs_;  // Both are channels per group.
  std::int64_t outputs_;
  std::int64_t taps_;
  std::int64_t cells_;
  std::int64_t positions_;
  std::int64_t tile_;
  std::int64_t block_;
};

}  // namespace

ConvKernel im2col_kernel(const Conv& conv) {
  if (std::max(conv.total(&ConvAxis::feature),
               conv.image_channels_per_group() * conv.total(&ConvAxis::taps)) > INT32_MAX) {
    throw Unsupported("BLAS has 32-bit sizes");
  }
  ConvKernel kernel;
  std::ranges::transform(conv.tensors(), kernel.layouts.begin(), [](const TensorSpec& spec) {
    return Layout::row_major(spec.layout.shape);
  });
  with_wide_type(compute_type(conv), [&]<class T>(T) {
    const Im2col<T> im2col(conv);
    kernel.scratch_bytes = im2col.scratch_bytes();
    kernel.run = im2col;
  });
  return kernel;
}

}  // namespace dnnbench::cpu
