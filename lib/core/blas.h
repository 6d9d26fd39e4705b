#pragma once

#include <cblas.h>

#include <cstdint>
#include <type_traits>

namespace dnnbench {

// A row-major matrix in memory; `transposed` says to use its transpose.
template <class T>
struct Matrix {
  const T* data;
  std::int64_t leading;
  bool transposed = false;
};

// c[m, n] = a[m, k] times b[k, n], added to c if `accumulate`. It runs on the calling thread:
// callers spread the work themselves, and workers start BLAS without a pool of its own.
template <class T>
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, Matrix<T> a, Matrix<T> b, T* c,
          std::int64_t leading, bool accumulate = false) {
  const auto call = [&](auto routine) {
    const auto size = [](std::int64_t value) { return static_cast<int>(value); };
    routine(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
            b.transposed ? CblasTrans : CblasNoTrans, size(m), size(n), size(k), T{1}, a.data,
            size(a.leading), b.data, size(b.leading), accumulate ? T{1} : T{0}, c, size(leading));
  };
  if constexpr (std::is_same_v<T, double>) {
    call(cblas_dgemm);
  } else {
    call(cblas_sgemm);
  }
}

}  // namespace dnnbench
