#pragma once

#include "ops/fields.h"
#include "ops/formula.h"

namespace dnnbench {

// The negative log-likelihood of each item's labels given logits x[t, n, c], and its gradient.
// Class 0 is the blank.
class Ctc final : public Formula {
 public:
  // Positions in tensors().
  enum Tensor : std::uint8_t { kLogits, kLabels, kStepCounts, kLabelCounts, kLoss, kGradient };

  struct Lengths {
    std::int64_t steps;
    std::int64_t labels;
  };

  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t classes = 2;
  std::int64_t labels = 1;
  bool ragged = false;          // The lengths are drawn from the sizes.
  std::vector<Lengths> listed;  // Otherwise one per item, or none.

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "ctc"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override {
    return static_cast<double>(steps * batch) * static_cast<double>(5 * classes + 40 * labels);
  }
  bool is_memory_bound() const override { return false; }
  std::vector<Scenario> scenarios() const override;
  void validate(const Inputs& inputs) const override;
  std::vector<std::string> simplifications() const override;

  Lengths lengths(std::int64_t item) const;
};

}  // namespace dnnbench
