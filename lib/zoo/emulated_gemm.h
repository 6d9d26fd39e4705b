// Matrix products in the arithmetic of other hardware.
#pragma once

#include <cstdint>
#include <vector>

#include "core/arithmetic.h"
#include "core/element.h"

namespace dnnbench::zoo {

struct Emulation {
  Operands operands = Operands::stored;
  bool truncate_operands = false;
  // A tensor core aligns this many products to the largest, cuts each to `fraction_bits` and
  // adds them exactly. With 0, every addition rounds to nearest.
  int block = 0;
  int fraction_bits = 25;
  DataType accumulator = DataType::f32;
  int run = 0;                       // If set, each run of this many terms is a part of its own.
  int splits = 1;                    // Parts that the sum is cut into.
  DataType partial = DataType::f32;  // The type that stores each part.
  bool partial_in_place = false;     // The running total is stored in that type too.
};

// Row-major; rows are padded so that emulated loops can take whole vectors.
struct Grid {
  static constexpr std::int64_t kLanes = 16;

  Grid(std::int64_t row_count, std::int64_t column_count);
  float& at(std::int64_t row, std::int64_t column) {
    return values[static_cast<std::size_t>(row * pitch + column)];
  }

  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
  std::vector<float> values;
};

inline float shorten(float value, Operands operands, bool truncate) {
  if (operands == Operands::stored) return value;
  if (operands == Operands::f16) return widen(narrow<Half>(value));
  const int dropped = operands == Operands::tf32 ? 13 : 16;
  const std::uint32_t half = truncate ? 0 : 1U << (dropped - 1);
  return bits_as<float>((bits_as<std::uint32_t>(value) + half) >> dropped << dropped);
}

Grid multiply(Grid left, Grid right, const Emulation& emulation);

}  // namespace dnnbench::zoo
