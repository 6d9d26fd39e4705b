#pragma once

#include "onednn/primitive_runner.h"
#include "ops/product.h"

namespace dnnbench::onednn {

// A product's fused steps as oneDNN takes them.
struct Fusion {
  dnnl::primitive_attr attributes;
  dnnl::memory::desc bias;  // Empty unless the primitive itself adds it.
  std::vector<Argument> arguments;
};

// `bias_rank` is that of the primitive's own bias. With `any_layout`, side inputs follow the output
// into its layout. Throws Unsupported for a step that oneDNN lacks.
Fusion fuse(const Product& op, std::size_t bias_rank, bool any_layout);

}  // namespace dnnbench::onednn
