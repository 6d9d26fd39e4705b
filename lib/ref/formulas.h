// The reference of each formula. docs/bounds.md derives their bounds.
#pragma once

#include "ops/all.h"
#include "ref/bounded.h"

namespace dnnbench {

BoundedTensors bounded_outputs(const Activation& op, const Assignment& task);
BoundedTensors bounded_outputs(const Attention& op, const Assignment& task);
BoundedTensors bounded_outputs(const Conversion& op, const Assignment& task);
BoundedTensors bounded_outputs(const Ctc& op, const Assignment& task);
BoundedTensors bounded_outputs(const Lrn& op, const Assignment& task);
BoundedTensors bounded_outputs(const Norm& op, const Assignment& task);
BoundedTensors bounded_outputs(const Pool& op, const Assignment& task);
BoundedTensors bounded_outputs(const Rnn& op, const Assignment& task);
BoundedTensors bounded_outputs(const Softmax& op, const Assignment& task);

}  // namespace dnnbench
