#pragma once

#include <cstdint>
#include <vector>

#include "core/error.h"

namespace dnnbench {

using Dims = std::vector<std::int64_t>;

// Rounds toward positive infinity; `divisor` must be positive.
constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

// Leaves room to add several such sizes and to multiply them by an element size.
inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 56;

inline std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product) || product > kLargestSize) {
    throw InputError("the sizes multiply to more than 2^56 ({} times {})", left, right);
  }
  return product;
}

inline std::int64_t volume(const Dims& extents) {
  std::int64_t product = 1;
  for (const std::int64_t extent : extents) product = checked_product(product, extent);
  return product;
}

}  // namespace dnnbench
