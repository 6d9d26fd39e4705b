#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "core/values.h"

namespace dnnbench {

// One problem of one family. It describes itself; shared code fills, checks and times it. Each is
// either a Product or a Formula, which decides how it is examined.
class Operator {
 public:
  Precision types;

  virtual ~Operator() = default;

  virtual std::string_view family() const = 0;
  // Canonical: it parses back to itself.
  virtual std::string spec() const = 0;
  virtual std::vector<TensorSpec> tensors() const = 0;
  virtual double flops() const = 0;
  // True if its speed is better told in bytes than in operations.
  virtual bool is_memory_bound() const { return false; }
  // Specs one step simpler than this one, boldest first. Some may be invalid.
  virtual std::vector<std::string> simplifications() const = 0;

  // Throws InputError if a user's values make no sense together.
  virtual void validate(const Inputs&) const {}

  std::string to_string() const { return std::string(family()) + " " + spec(); }

  // The traffic if each element moves once.
  double bytes() const {
    double sum = 0;
    for (const TensorSpec& tensor : tensors())
      sum += static_cast<double>(tensor.layout.elements() * size_of(tensor.type));
    return sum;
  }
};

using OperatorPtr = std::shared_ptr<const Operator>;

}  // namespace dnnbench
