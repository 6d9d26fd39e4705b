#include "zoo/emulated_gemm.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/element.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "core/simd.h"

namespace dnnbench::zoo {
namespace {

constexpr std::size_t kLanes = Grid::kLanes;
using Lanes = std::array<float, kLanes>;

float binade(float value) { return bits_as<float>(bits_as<std::uint32_t>(value) & 0x7f800000U); }

// One row of the left factor against kLanes columns of the right.
struct Strip {
  const float* left;
  const float* right;
  std::int64_t pitch;
};

void add_aligned_block(Lanes& sums, const Strip& strip, std::int64_t begin, std::int64_t end,
                       int fraction_bits) {
  Lanes scale;
  std::array<double, kLanes> exact;
  const auto one = static_cast<float>(1 << fraction_bits);
#pragma omp simd
  for (std::size_t j = 0; j < kLanes; ++j)
    scale[j] = binade(sums[j]) > 0x1p-80F ? binade(sums[j]) : 0x1p-80F;
  for (std::int64_t k = begin; k < end; ++k) {
    const float* const right = strip.right + k * strip.pitch;
#pragma omp simd
    for (std::size_t j = 0; j < kLanes; ++j) {
      const float product = binade(strip.left[k]) * binade(right[j]);
      scale[j] = product > scale[j] ? product : scale[j];
    }
  }
#pragma omp simd
  for (std::size_t j = 0; j < kLanes; ++j) {
    scale[j] = one / scale[j];
    exact[j] = std::trunc(sums[j] * scale[j]);
  }
  for (std::int64_t k = begin; k < end; ++k) {
    const float* const right = strip.right + k * strip.pitch;
#pragma omp simd
    for (std::size_t j = 0; j < kLanes; ++j)
      exact[j] += std::trunc(strip.left[k] * right[j] * scale[j]);
  }
  // The sum is cut to the 24 bits of f32.
#pragma omp simd
  for (std::size_t j = 0; j < kLanes; ++j) {
    sums[j] = static_cast<float>(
        bits_as<double>(bits_as<std::uint64_t>(exact[j] / scale[j]) >> 29 << 29));
  }
}

void round_lanes(Lanes& values, DataType type) {
  with_type(type, [&]<class T>(T) {
#pragma omp simd
    for (std::size_t j = 0; j < kLanes; ++j)
      values[j] = static_cast<float>(widen(narrow<T>(values[j])));
  });
}

Lanes sum_range(const Strip& strip, std::int64_t begin, std::int64_t end,
                const Emulation& emulation) {
  Lanes sums{};
  for (std::int64_t k = begin; k < end; k += std::max(emulation.block, 1)) {
    if (emulation.block > 0) {
      add_aligned_block(sums, strip, k, std::min(end, k + emulation.block),
                        emulation.fraction_bits);
    } else {
      const float* const right = strip.right + k * strip.pitch;
#pragma omp simd
      for (std::size_t j = 0; j < kLanes; ++j) sums[j] += strip.left[k] * right[j];
    }
    if (emulation.accumulator != DataType::f32) round_lanes(sums, emulation.accumulator);
  }
  return sums;
}

Lanes sum_in_parts(const Strip& strip, std::int64_t depth, const Emulation& emulation) {
  const std::int64_t step =
      emulation.run > 0
          ? emulation.run
          : round_up(ceil_div(depth, std::min<std::int64_t>(emulation.splits, ceil_div(depth, 32))),
                     16);
  Lanes total{};
  for (std::int64_t begin = 0; begin < depth; begin += step) {
    Lanes part = sum_range(strip, begin, std::min(depth, begin + step), emulation);
    round_lanes(part, emulation.partial);
    std::ranges::transform(total, part, total.begin(), std::plus{});
    if (emulation.partial_in_place) round_lanes(total, emulation.partial);
  }
  return total;
}

}  // namespace

Grid::Grid(std::int64_t row_count, std::int64_t column_count)
    : rows(row_count), columns(column_count), pitch(round_up(columns, kLanes)) {
  if (rows * pitch > 1 << 28) throw Unsupported("too large to emulate");
  values.resize(static_cast<std::size_t>(rows * pitch));
}

Grid multiply(Grid left, Grid right, const Emulation& emulation) {
  if (emulation.operands != Operands::stored) {
    for (Grid* grid : {&left, &right}) {
      for (float& value : grid->values)
        value = shorten(value, emulation.operands, emulation.truncate_operands);
    }
  }
  Grid product(left.rows, right.columns);
  parallel_tasks(left.rows, [&](std::int64_t row, int) {
    vectorized([&](auto) {
      for (std::int64_t column = 0; column < right.columns; column += Grid::kLanes) {
        const Lanes sums = sum_in_parts({&left.at(row, 0), &right.at(0, column), right.pitch},
                                        left.columns, emulation);
        std::ranges::copy(sums, &product.at(row, column));
      }
    });
  });
  return product;
}

}  // namespace dnnbench::zoo
