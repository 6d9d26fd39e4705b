#pragma once

#include <vector>

#include "core/values.h"
#include "ops/operator.h"

namespace dnnbench {

// The contents of each of an operator's tensors; entries for outputs are ignored.
using Inputs = std::vector<Values>;

// One element of the output by the plain definition, in f64.
double reference_element(const Operator& op, const Inputs& inputs, const Dims& coordinate);

// The whole output by the fast path, computed and stored in `type` (f32 or f64). Some elements
// are checked against the plain definition, since some BLAS builds miscompute on some
// processors; a disagreement throws.
void reference_output(const Operator& op, const Inputs& inputs, DataType type, void* output,
                      const Layout& layout);

}  // namespace dnnbench
