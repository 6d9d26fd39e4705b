#pragma once

#include <array>
#include <functional>
#include <memory>

#include "cpu/kernel.h"
#include "ops/conv.h"

namespace dnnbench::cpu {

// A convolution in f32 or f64 on layouts of its own choice.
struct ConvKernel {
  std::array<Layout, 3> layouts;
  std::int64_t scratch_bytes = 0;
  std::function<void(const std::array<void*, 3>& tensors, void* scratch)> run;
};

// `conv` has no fused steps.
std::unique_ptr<Runner> make_runner(const Conv& conv, ConvKernel kernel);

// Channels-last activations. In `filter`, "hw" stands for all spatial axes.
std::array<Layout, 3> channels_last_layouts(const Conv& conv, std::string_view filter);

ConvKernel direct_kernel(const Conv& conv);
ConvKernel im2col_kernel(const Conv& conv);
// Needs has_gemm_shape().
ConvKernel gemm_kernel(const Conv& conv);
// `outputs` is 2 or 4. Needs has_winograd_shape().
ConvKernel winograd_kernel(const Conv& conv, int outputs);

}  // namespace dnnbench::cpu
