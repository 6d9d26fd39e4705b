#pragma once

#include "ops/formula.h"
#include "ops/post.h"
#include "ops/spatial.h"

namespace dnnbench {

// One function of each element. Its tensors are those of unary_tensors().
class Activation final : public Formula {
 public:
  Spatial images;
  PostStep function;
  bool backward = false;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes() { return forward_and_backward(); }
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "activation"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override { return static_cast<double>(volume(images.shape)); }
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;
};

}  // namespace dnnbench
