#pragma once

#include "backend/backend.h"
#include "ops/product.h"

namespace dnnbench::cpu {

using MakeRunner = std::function<std::unique_ptr<Runner>(const Product&)>;

// Takes sums, which are laid out like the output, through `post` and into the output.
void run_epilogue(const Post& post, const Contraction& sum, const std::vector<TensorSpec>& specs,
                  const void* sums, DataType sums_type, const Bindings& bindings);

// `make` builds a runner for a product without steps; any steps follow in a pass of their own.
std::unique_ptr<Runner> fused_runner(const Product& op, const MakeRunner& make);

}  // namespace dnnbench::cpu
