#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.h"
#include "core/tensor.h"

namespace dnnbench {

// How an operator's output sums products of two inputs. Probes and bounds follow from it.
struct Contraction {
  struct Factor {
    std::size_t tensor = 0;       // Index into tensors().
    std::size_t summed_axis = 0;  // An axis that is summed over and is not windowed.
  };
  Factor data;
  Factor weights;
  std::size_t output = 0;
  std::int64_t terms = 1;            // The most that any output element sums.
  double mean_terms = 1;             // Averaged over all output elements.
  std::int64_t fewest_operands = 1;  // The elements of the smaller factor.
  std::int64_t slices = 1;           // Consecutive indices of the summed axis that meet in one sum.
  std::int64_t window = 1;           // Trailing weights that a fast algorithm transforms as a unit.
};

// One problem of one family. It describes itself; shared code fills, checks and times it.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual std::string_view family() const = 0;
  // Canonical: it parses back to itself.
  virtual std::string spec() const = 0;
  virtual Precision precision() const = 0;
  virtual std::vector<TensorSpec> tensors() const = 0;
  virtual double flops() const = 0;
  virtual Contraction contraction() const = 0;
  // Specs one step simpler than this one, boldest first. Some may be invalid.
  virtual std::vector<std::string> simplifications() const = 0;

  std::string to_string() const { return std::string(family()) + " " + spec(); }
};

using OperatorPtr = std::shared_ptr<const Operator>;

}  // namespace dnnbench
