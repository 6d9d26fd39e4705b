#pragma once

#include "ops/operator.h"
#include "ops/post.h"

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
  std::size_t bias_axis = 1;         // Of the output.
  std::int64_t terms = 1;            // The most that any output element sums.
  double mean_terms = 1;             // Averaged over all output elements.
  std::int64_t fewest_operands = 1;  // The elements of the smaller factor.
  std::int64_t slices = 1;           // Consecutive indices of the summed axis that meet in one sum.
  std::int64_t window = 1;           // Trailing weights that a fast algorithm transforms as a unit.
};

// An operator that sums products, and then takes the sums through fused steps. Its tensors are
// the two factors and the output, in the family's order, and then those of the steps.
class Product : public Operator {
 public:
  Post post;

  virtual Contraction contraction() const = 0;

  // The same sums without any step, stored as wide as they are accumulated.
  std::shared_ptr<Product> unfused() const;

 protected:
  virtual std::shared_ptr<Product> clone() const = 0;

  // Appends the tensors of the steps to the first three.
  std::vector<TensorSpec> with_post_tensors(std::vector<TensorSpec> tensors, std::size_t output,
                                            std::size_t bias_axis) const;
};

}  // namespace dnnbench
