// Winograd convolution on channels-last tensors: transforms around one GEMM per tile point.
#include <algorithm>

#include "core/blas.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/conv_kernel.h"
#include "cpu/winograd_matrices.h"

namespace dnnbench::cpu {
namespace {

constexpr std::int64_t kLanes = 64;
constexpr std::int64_t kMostTiles = 96;

// target(i) = sum over j of Matrix[i][j] source(j), on `count` channels.
template <const auto& Matrix, class T, class Source, class Target>
void combine(std::int64_t count, Source source, Target target) {
  constexpr std::size_t kColumns = Matrix[0].size();
  std::array<const T*, kColumns> from;
  for (std::size_t j = 0; j < kColumns; ++j) from[j] = source(j);
#pragma GCC unroll 6
  for (std::size_t i = 0; i < Matrix.size(); ++i) {
    T* const to = target(i);
    if (to == nullptr) continue;
#pragma omp simd
    for (std::int64_t lane = 0; lane < count; ++lane) {
      T sum = 0;
#pragma GCC unroll 6
      for (std::size_t j = 0; j < kColumns; ++j) {
        if (Matrix[i][j] != 0) sum += static_cast<T>(Matrix[i][j]) * from[j][lane];
      }
      to[lane] = sum;
    }
  }
}

// target = Matrix source Matrix^T per channel. A null source is zero; a null target is dropped.
template <const auto& Matrix, class T, class Source, class Target>
void transform(std::int64_t channels, Source source, Target target) {
  constexpr std::size_t kColumns = Matrix[0].size();
  static constexpr std::array<T, kLanes> kZeros{};
  alignas(64) std::array<std::array<std::array<T, kLanes>, kColumns>, Matrix.size()> half;
  for (std::int64_t first = 0; first < channels; first += kLanes) {
    const std::int64_t count = std::min(kLanes, channels - first);
    for (std::size_t x = 0; x < kColumns; ++x) {
      combine<Matrix, T>(
          count,
          [&](std::size_t y) {
            const T* const cell =
                source(static_cast<std::int64_t>(y), static_cast<std::int64_t>(x));
            return cell != nullptr ? cell + first : kZeros.data();
          },
          [&](std::size_t y) { return half[y][x].data(); });
    }
    for (std::size_t y = 0; y < Matrix.size(); ++y) {
      combine<Matrix, T>(
          count, [&](std::size_t x) { return half[y][x].data(); },
          [&](std::size_t x) {
            T* const cell = target(static_cast<std::int64_t>(y), static_cast<std::int64_t>(x));
            return cell != nullptr ? cell + first : nullptr;
          });
    }
  }
}

template <class T, int Outputs>
class Winograd {
 public:
  explicit Winograd(const Conv& conv)
      : shape_(conv),
        groups_(conv.groups),
        rows_(ceil_div(shape_.target[0], Outputs)),
        columns_(ceil_div(shape_.target[1], Outputs)),
        tiles_(conv.batch * rows_ * columns_),
        block_(balanced_piece(tiles_, kMostTiles, groups_)),
        filter_pitch_(pitch(groups_ * shape_.inputs * shape_.outputs)),
        source_pitch_(pitch(block_ * shape_.inputs)),
        target_pitch_(pitch(block_ * shape_.outputs)) {}

  std::int64_t scratch_bytes() const {
    return kPoints * (filter_pitch_ + thread_count() * (source_pitch_ + target_pitch_)) *
           std::int64_t{sizeof(T)};
  }

  void operator()(const std::array<void*, 3>& tensors, void* scratch) const {
    T* const weights = static_cast<T*>(scratch);
    transform_filter(static_cast<const T*>(tensors[kFilter]), weights);
    const std::int64_t blocks = ceil_div(tiles_, block_);
    parallel_tasks(groups_ * blocks, [&](std::int64_t task, int thread) {
      T* const own = weights + kPoints * (filter_pitch_ + thread * (source_pitch_ + target_pitch_));
      vectorized([&](auto) {
        run_block(static_cast<const T*>(tensors[shape_.backward ? kFeature : kImage]), weights,
                  static_cast<T*>(tensors[shape_.backward ? kImage : kFeature]), own, task / blocks,
                  task % blocks * block_);
      });
    });
  }

 private:
  using Matrices = WinogradMatrices<Outputs>;
  static constexpr std::int64_t kSide = Outputs + 2;
  static constexpr std::int64_t kPoints = kSide * kSide;

  // An odd number of cache lines keeps the points of a tile out of one cache set.
  static std::int64_t pitch(std::int64_t elements) { return (ceil_div(elements, 16) | 1) * 16; }

  // Each tap's matrix is [input][all outputs] forward, and [all inputs][output] backward.
  void transform_filter(const T* filter, T* weights) const {
    const std::int64_t per_tap = groups_ * shape_.inputs * shape_.outputs;
    parallel_ranges(per_tap, 4096, [&](std::int64_t begin, std::int64_t end) {
      vectorized([&](auto) {
        transform<Matrices::kFilter, T>(
            end - begin,
            [&](std::int64_t y, std::int64_t x) {
              return filter + (shape_.mirrored ? 8 - 3 * y - x : 3 * y + x) * per_tap + begin;
            },
            [&](std::int64_t y, std::int64_t x) {
              return weights + (y * kSide + x) * filter_pitch_ + begin;
            });
      });
    });
  }

  // A function from a cell of a tile to its channels, or to null outside the tensor.
  template <class Pointer>
  auto tile_cells(Pointer data, std::int64_t tile, const std::array<std::int64_t, 2>& size,
                  const std::array<std::int64_t, 2>& pad, std::int64_t channels) const {
    const std::int64_t top = tile / columns_ % rows_ * Outputs - pad[0];
    const std::int64_t left = tile % columns_ * Outputs - pad[1];
    const std::int64_t corner = (tile / columns_ / rows_ * size[0] + top) * size[1] + left;
    return [=, pitch = groups_ * channels](std::int64_t y, std::int64_t x) -> Pointer {
      const bool inside = top + y >= 0 && top + y < size[0] && left + x >= 0 && left + x < size[1];
      return inside ? data + (corner + y * size[1] + x) * pitch : nullptr;
    };
  }

  void run_block(const T* source, const T* weights, T* target, T* scratch, std::int64_t group,
                 std::int64_t first) const {
    const std::int64_t inputs = shape_.inputs;
    const std::int64_t outputs = shape_.outputs;
    const std::int64_t count = std::min(block_, tiles_ - first);
    T* const products = scratch + kPoints * source_pitch_;
    for (std::int64_t i = 0; i < count; ++i) {
      transform<Matrices::kInput, T>(
          inputs, tile_cells(source + group * inputs, first + i, shape_.source, shape_.pad, inputs),
          [&](std::int64_t y, std::int64_t x) {
            return scratch + (y * kSide + x) * source_pitch_ + i * inputs;
          });
    }
    const T* const own_weights = weights + group * outputs * (shape_.backward ? inputs : 1);
    for (std::int64_t point = 0; point < kPoints; ++point) {
      gemm<T>(count, outputs, inputs, {scratch + point * source_pitch_, inputs},
              {own_weights + point * filter_pitch_, shape_.backward ? outputs : groups_ * outputs},
              products + point * target_pitch_, outputs);
    }
    for (std::int64_t i = 0; i < count; ++i) {
      transform<Matrices::kOutput, T>(
          outputs,
          [&](std::int64_t y, std::int64_t x) {
            return products + (y * kSide + x) * target_pitch_ + i * outputs;
          },
          tile_cells(target + group * outputs, first + i, shape_.target, {0, 0}, outputs));
    }
  }

  WinogradGeometry shape_;
  std::int64_t groups_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t tiles_;
  std::int64_t block_;
  std::int64_t filter_pitch_;  // These three step from one point of a tile to the next.
  std::int64_t source_pitch_;
  std::int64_t target_pitch_;
};

}  // namespace

ConvKernel winograd_kernel(const Conv& conv, int outputs) {
  const auto kernel = [&](auto winograd) {
    return ConvKernel{channels_last_layouts(conv, conv.computed() == kImage ? "hwoi" : "hwio"),
                      winograd.scratch_bytes(), winograd};
  };
  return with_wide_type(compute_type(conv), [&]<class T>(T) {
    return outputs == 2 ? kernel(Winograd<T, 2>(conv)) : kernel(Winograd<T, 4>(conv));
  });
}

}  // namespace dnnbench::cpu
