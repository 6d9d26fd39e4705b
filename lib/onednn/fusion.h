#pragma once

#include "onednn/primitive_runner.h"
#include "ops/product.h"

namespace dnnbench::onednn {

// A step without a side input, as one of oneDNN's eltwise algorithms.
struct Function {
  dnnl::algorithm kind;
  float alpha = 0;
  float beta = 0;
};

Function function_of(const PostStep& step);

// A product's fused steps as oneDNN takes them.
struct Fusion {
  dnnl::primitive_attr attributes;
  dnnl::memory::desc bias;  // Empty unless the primitive itself adds it.
  Arguments arguments;
};

// `bias_rank` is that of the primitive's own bias. With `any_layout`, side inputs follow the output
// into its layout. Throws Unsupported for a step that oneDNN lacks.
Fusion fuse(const Product& op, std::size_t bias_rank, bool any_layout);

}  // namespace dnnbench::onednn
