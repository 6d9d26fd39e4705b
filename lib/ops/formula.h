#pragma once

#include <functional>
#include <optional>

#include "core/values.h"
#include "ops/operator.h"

namespace dnnbench {

// One way to fill an operator's inputs.
struct Scenario {
  std::string name;
  // Adjusts inputs that start as uniform reals in [-1, 1].
  std::function<void(Inputs&)> adjust;
};

// An operator whose reference derives a bound for each element along with its value.
class Formula : public Operator {
 public:
  // The last is the most like real data, and is also what is timed.
  virtual std::vector<Scenario> scenarios() const = 0;

  // The position of the scalar input that holds a dropout rate, if there is one.
  virtual std::optional<std::size_t> dropout_rate() const { return std::nullopt; }
};

// Reals from `centre - radius` to `centre + radius`.
inline void spread(Values& values, double radius, double centre = 0) {
  values.fill.unit = static_cast<float>(radius);
  values.fill.offset = static_cast<float>(centre);
}

// An input whose contents the problem fixes.
inline TensorSpec fixed_input(std::string name, DataType type, std::string axis,
                              std::vector<double> values) {
  Layout layout = Layout::row_major({std::ssize(values)});
  return {std::move(name),
          Role::input,
          type,
          std::move(axis),
          std::move(layout),
          true,
          std::make_shared<const std::vector<double>>(std::move(values))};
}

}  // namespace dnnbench
