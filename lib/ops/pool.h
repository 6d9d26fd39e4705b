#pragma once

#include "ops/formula.h"
#include "ops/spatial.h"
#include "ops/window.h"

namespace dnnbench {

// An average divides by the window's real elements, or by its whole size.
enum class PoolMode : std::uint8_t { max, average, average_padded };

// Its tensors are those of unary_tensors().
class Pool final : public Formula, public Window {
 public:
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  AxisOrder order;
  PoolMode mode = PoolMode::max;
  bool ceil = false;  // A last window may overhang, if it starts before the image's end.
  bool propagates_nan = false;
  bool backward = false;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes() { return forward_and_backward(); }
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "pool"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override;
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;

  // For each axis within the rank, with what ceil adds.
  Dims end_padding() const;
};

}  // namespace dnnbench
