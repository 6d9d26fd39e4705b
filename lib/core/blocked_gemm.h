#pragma once

#include <string_view>

#include "core/blas.h"

namespace dnnbench {

// On these processors, OpenBLAS multiplies up to a million terms without copying the factors.
inline bool has_small_kernels() {
  static const bool has = [] {
    const std::string_view core = openblas_get_corename();
    return core == "SkylakeX" || core == "Cooperlake" || core == "SapphireRapids";
  }();
  return has;
}

// gemm() for factors that are in the cache already, where those copies cost a fifth of the time.
template <class T>
void blocked_gemm(std::int64_t m, std::int64_t n, std::int64_t k, Matrix<T> a, Matrix<T> b, T* c,
                  std::int64_t leading, bool accumulate = false) {
  constexpr std::int64_t kRows = 48;
  constexpr std::int64_t kColumns = 64;
  constexpr std::int64_t kDepth = 256;
  // Rows that are far apart evict each other, and the kernel of dot products is a slow one.
  const bool gains = b.transposed ? a.transposed : b.leading <= 512;
  if (!gains || m == 1 || k == 0 || !has_small_kernels())
    return gemm(m, n, k, a, b, c, leading, accumulate);
  for (std::int64_t term = 0; term < k; term += kDepth) {
    for (std::int64_t column = 0; column < n; column += kColumns) {
      for (std::int64_t row = 0; row < m; row += kRows) {
        gemm(std::min(kRows, m - row), std::min(kColumns, n - column), std::min(kDepth, k - term),
             a.from(row, term), b.from(term, column), c + row * leading + column, leading,
             accumulate || term > 0);
      }
    }
  }
}

}  // namespace dnnbench
