// What references give besides values: how far honest arithmetic may stray from each.
#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "core/host_memory.h"
#include "core/judge.h"
#include "core/values.h"

namespace dnnbench {

// An algorithm's arithmetic, as relative errors.
struct Roundoffs {
  double compute = 0;          // Of one operation.
  double functions = 0;        // Of exp, tanh and the like.
  double operands = 0;         // Of shortening the factors of a matrix product.
  double stored = 0;           // Of an intermediate value that is kept as short as the inputs.
  double smallest_stored = 0;  // Below this, such a value has an absolute precision only.
  bool truncates = false;
  bool own_dropout = false;

  // The standard deviation of a sum's error, relative to the root of its squared terms and itself.
  double sum(std::int64_t terms) const {
    const auto count = static_cast<double>(terms);
    return summation_error(compute, count, truncates ? count : 0);
  }
};

// Row-major f64 values, and the error that each may have before it is rounded for output.
struct BoundedTensor {
  Memory values;
  Memory slack;

  BoundedTensor() = default;
  BoundedTensor(std::int64_t count, double initial_slack);
};

// By position in Operator::tensors(); empty for the inputs.
using BoundedTensors = std::vector<BoundedTensor>;

// Zeros with this slack, for each output.
BoundedTensors blank_outputs(const std::vector<TensorSpec>& specs, double slack = 0);

// An input as row-major f64.
Memory dense_copy(const Values& values, const Dims& shape);

// Throws unless a value that came through BLAS agrees with the plain definition.
void require_agreement(double fast, double plain, double allowed);

}  // namespace dnnbench
