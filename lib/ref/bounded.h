// What references give besides values: how far honest arithmetic may stray from each.
#pragma once

#include <functional>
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
  double partial_sums = 0;     // Of running sums, if they are kept that short too.
  bool truncates = false;
  bool own_dropout = false;
  bool alike = false;  // The data is a user's, whose terms may be equal and so round alike.

  // The standard deviation of a sum's error, relative to the root of its squared terms and itself.
  double sum(std::int64_t terms) const {
    const auto count = static_cast<double>(terms);
    return summation_error(compute, count, truncates ? count : 0) +
           (alike ? compute * count / (2 * kSigmas) : 0);
  }

  // The error that a stored value may have, absolutely.
  double storing(double value) const { return stored * std::max(std::abs(value), smallest_stored); }
};

// A sum, with what its error bound needs.
struct BoundedSum {
  double value = 0;
  double squares = 0;
  double errors = 0;  // Of its terms.
  double squared_errors = 0;

  void add(double term, double error = 0) {
    value += term;
    squares += term * term;
    errors += error;
    squared_errors += error * error;
  }

  void add(const BoundedSum& other) {
    value += other.value;
    squares += other.squares;
    errors += other.errors;
    squared_errors += other.squared_errors;
  }

  // Bounded errors of either sign add up to 4 times their root sum of squares, and at most in full.
  double slack(const Roundoffs& roundoffs, std::int64_t terms) const {
    return kSigmas * roundoffs.sum(terms) * std::sqrt(squares + value * value) +
           (roundoffs.alike ? errors : std::min(errors, 4 * std::sqrt(squared_errors)));
  }
};

// Where an algorithm makes choices of its own, as of a dropout mask or among equal maxima, values
// are means, and slack covers any one choice. Over a whole tensor, more can be asked.
struct ChoiceNoise {
  double bias = 0;    // The relative error that may be systematic; 0 asks nothing.
  double sigmas = 0;  // How far chance may take that, in deviations of a twelfth of the slack.
  double least_rms =
      0;  // Errors smaller than this, in the same unit, mean that nothing was dropped.
  bool may_grow = false;
};

// Row-major f64 values, and the error that each may have before it is rounded for output.
struct BoundedTensor {
  Memory values;
  Memory slack;
  ChoiceNoise noise;

  void set(std::int64_t index, double value, double allowed) const {
    as<double>(values)[index] = value;
    as<double>(slack)[index] = allowed;
  }
};

// By position in Operator::tensors(); empty for the inputs.
using BoundedTensors = std::vector<BoundedTensor>;

// What a formula's reference is asked.
struct Assignment {
  std::vector<TensorSpec> specs;
  const Inputs& inputs;
  Roundoffs errors;
  // A costly reference may compute only this share, and leave kAnyFinite as the slack of the rest.
  double share = 1;

  // As row-major f64; null for a position past the last, such as kAbsent.
  Memory input(std::size_t position) const;
  // Uninitialised.
  BoundedTensors outputs() const;
  // Zeros with this slack.
  BoundedTensors outputs(double slack) const;
};

// An input as row-major f64.
Memory dense_copy(const Values& values, const Dims& shape);

// Throws unless a value that came through BLAS agrees with the plain definition.
void require_agreement(double fast, double plain, double allowed);

}  // namespace dnnbench
