#pragma once

#include <functional>
#include <optional>

#include "core/values.h"
#include "ops/operator.h"

namespace dnnbench {

// As a position in tensors(): this problem has no such tensor.
inline constexpr std::size_t kAbsent = SIZE_MAX;

// One way to fill an operator's inputs.
struct Scenario {
  std::string name;
  // Adjusts inputs that start as uniform reals in [-1, 1].
  std::function<void(Inputs&)> adjust;
  bool wide_range = false;  // An algorithm may declare that it cannot take such values.
  bool shows_mask = false;  // Only for a dropout mask that cannot be reproduced.
};

// An operator whose reference derives a bound for each element along with its value.
class Formula : public Operator {
 public:
  // The last is the most like real data, and is also what is timed.
  virtual std::vector<Scenario> scenarios() const = 0;

  // The position of the scalar input that holds a dropout rate, if there is one.
  virtual std::optional<std::size_t> dropout_rate() const { return std::nullopt; }

  bool is_memory_bound() const override { return true; }
};

// Builds tensors() for a family in which they come and go. Each call returns the new position.
struct TensorList {
  std::vector<TensorSpec> specs;

  std::size_t add(TensorSpec spec);
  std::size_t input(std::string name, TensorSpec like, bool known_to_prepare = false);
  std::size_t output(std::string name, TensorSpec like);
  // Adds "dropout", and "seed" after it.
  std::size_t dropout(double rate);
};

// Reals from `centre - radius` to `centre + radius`.
void spread(Values& values, double radius, double centre = 0);

// Replaces the values by a function of a uniform real in [-1, 1] and of the row-major index.
void reshape_values(Values& values, std::int64_t count,
                    const std::function<double(double uniform, std::int64_t index)>& function);

// Where the one outlier of a group lies: at its end, at its start, or anywhere, in turns.
std::int64_t outlier_position(std::int64_t group, std::int64_t members);

// An input whose contents the problem fixes.
TensorSpec fixed_input(std::string name, DataType type, std::string axis,
                       std::vector<double> values);

// The built-in dropout mask.
struct Dropout {
  double rate = 0;
  std::uint64_t seed = 0;

  // From the two tensors that TensorList::dropout() added at `position`; none for kAbsent.
  static Dropout of(const Inputs& inputs, std::size_t position);
  static Dropout of(const std::vector<void*>& tensors, std::size_t position);
  // Gives the seed values of its own.
  static void draw_seed(Inputs& inputs, std::size_t position);

  // What the element at this row-major index is multiplied by.
  [[gnu::always_inline]] double factor(std::int64_t index) const {
    return static_cast<std::int32_t>(random_bits(seed, index) >> 1) * 0x1p-31 >= rate
               ? 1 / (1 - rate)
               : 0;
  }
};

}  // namespace dnnbench
