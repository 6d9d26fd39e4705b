#pragma once

#include <array>
#include <optional>

#include "ops/conv.h"

namespace dnnbench {

// A tensor seen as a batch of matrices, in the terms of a column-major BLAS.
struct MatrixView {
  ConvTensor tensor = kImage;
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

// True for a 1x1 filter with stride 1 and for a filter as large as the image, unpadded.
bool has_gemm_shape(const Conv& conv);
inline constexpr std::string_view kNotGemmShape =
    "needs an unpadded 1x1 filter with stride 1, or a filter as large as the input";

inline std::array<Layout, 3> layouts_of(const std::vector<TensorSpec>& tensors) {
  return {tensors[kImage].layout, tensors[kFilter].layout, tensors[kFeature].layout};
}

// The one strided, batched GEMM that computes `conv` on these layouts, if there is one.
std::optional<GemmView> as_gemm(const Conv& conv, const std::array<Layout, 3>& layouts);

}  // namespace dnnbench
