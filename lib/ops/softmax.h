#pragma once

#include "ops/formula.h"
#include "ops/spatial.h"

namespace dnnbench {

// Over each of n rows of c columns. Its tensors are those of unary_tensors().
class Softmax final : public Formula {
 public:
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  bool log = false;
  bool backward = false;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes() { return forward_and_backward(); }
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "softmax"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override { return 5.0 * static_cast<double>(rows * columns); }
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;
};

}  // namespace dnnbench
