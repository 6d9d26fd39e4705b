#pragma once

#include <cstddef>
#include <cstdint>

namespace dnnbench {

// A tensor seen as a batch of matrices, in the terms of a column-major BLAS.
struct MatrixView {
  std::size_t tensor = 0;  // Index into Operator::tensors().
  bool transposed = false;
  std::int64_t leading = 1;
  std::int64_t batch_stride = 0;
};

// c[m, n] = a[m, k] times b[k, n], `batch` times; c is never transposed.
struct GemmView {
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  MatrixView a, b, c;
};

}  // namespace dnnbench
