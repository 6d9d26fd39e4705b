#pragma once

#include "ops/activation.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/conversion.h"
#include "ops/ctc.h"
#include "ops/dispatch.h"
#include "ops/lrn.h"
#include "ops/matmul.h"
#include "ops/norm.h"
#include "ops/pool.h"
#include "ops/rnn.h"
#include "ops/softmax.h"

namespace dnnbench {

// For code that has an overload for every family.
template <class Body>
auto as_its_family(const Operator& op, Body body) {
  return as_one_of<Conv, Matmul, Attention, Norm, Pool, Lrn, Softmax, Activation, Rnn, Ctc,
                   Conversion>(op, body);
}

}  // namespace dnnbench
