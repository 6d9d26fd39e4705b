#pragma once

#include <array>
#include <optional>

#include "ops/conv.h"
#include "ops/gemm_view.h"

namespace dnnbench {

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
