#pragma once

#include "ops/formula.h"
#include "ops/spatial.h"

namespace dnnbench {

// The family "transform": y = scale x, in another layout and type.
class Conversion final : public Formula {
 public:
  Spatial images;
  AxisOrder target;
  double scale = 1;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "transform"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override { return static_cast<double>(volume(images.shape)); }
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;
};

}  // namespace dnnbench
