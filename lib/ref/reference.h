#pragma once

#include "ops/formula.h"
#include "ops/product.h"
#include "ref/bounded.h"

namespace dnnbench {

// One of a product's sums, before any fused step, by the plain definition in f64.
double reference_element(const Product& op, const Inputs& inputs, const Dims& coordinate);

// All of those sums by the fast path, computed and stored in `type` (f32 or f64). Some elements
// are checked against the plain definition, since some BLAS builds miscompute on some
// processors; a disagreement throws.
void reference_output(const Product& op, const Inputs& inputs, DataType type, void* output,
                      const Layout& layout);

// Every output of a formula, by position in tensors().
BoundedTensors reference_outputs(const Formula& op, const Assignment& task);

}  // namespace dnnbench
