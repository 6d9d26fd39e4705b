#pragma once

#include <cblas.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace dnnbench {

// A row-major matrix in memory; `transposed` says to use its transpose.
template <class T>
struct Matrix {
  const T* data;
  std::int64_t leading;
  bool transposed = false;

  Matrix turned() const { return {data, leading, !transposed}; }
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + (transposed ? column * leading + row : row * leading + column), leading,
            transposed};
  }
};

// c[m, n] = a[m, k] times b[k, n], added to c if `accumulate`. It runs on the calling thread:
// callers spread the work themselves, and workers start BLAS without a pool of its own.
template <class T>
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, Matrix<T> a, Matrix<T> b, T* c,
          std::int64_t leading, bool accumulate = false) {
  const auto size = [](std::int64_t value) { return static_cast<int>(value); };
  const auto flag = [](bool transposed) { return transposed ? CblasTrans : CblasNoTrans; };
  const auto call = [&](auto matrices, auto vector) {
    const T beta = accumulate ? 1 : 0;
    if (m != 1 || a.transposed)
      return matrices(CblasRowMajor, flag(a.transposed), flag(b.transposed), size(m), size(n),
                      size(k), T{1}, a.data, size(a.leading), b.data, size(b.leading), beta, c,
                      size(leading));
    // For one row, packing b would cost more than the product. This routine may keep a NaN in c.
    if (!accumulate) std::fill_n(c, n, T{0});
    vector(CblasRowMajor, flag(!b.transposed), size(b.transposed ? n : k),
           size(b.transposed ? k : n), T{1}, b.data, size(b.leading), a.data, 1, T{1}, c, 1);
  };
  if constexpr (std::is_same_v<T, double>) {
    call(cblas_dgemm, cblas_dgemv);
  } else {
    call(cblas_sgemm, cblas_sgemv);
  }
}

}  // namespace dnnbench
