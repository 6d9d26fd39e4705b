#include "ref/reference.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "ops/dispatch.h"
#include "ref/conv.h"
#include "ref/formulas.h"
#include "ref/matmul.h"

namespace dnnbench {
namespace {

// The registries of references.
auto with_family(const Product& op, auto body) { return as_one_of<Conv, Matmul>(op, body); }
auto with_family(const Formula& op, auto body) {
  return as_one_of<Activation, Attention, Conversion, Ctc, Lrn, Norm, Pool, Rnn, Softmax>(op, body);
}

double largest_magnitude(const Values& values) {
  if (!values.given)
    return static_cast<float>(std::max(values.fill.amplitude, 1U)) *
           std::max(std::abs(values.fill.unit), std::abs(values.fill.spike));
  double largest = 0;
  for (const double value : *values.given) largest = std::max(largest, std::abs(value));
  return largest;
}

void spot_check(const Product& op, const Inputs& inputs, DataType type, const void* output,
                const Layout& layout) {
  const Contraction sum = op.contraction();
  const Values& weights = inputs[sum.weights.tensor];
  const auto terms = static_cast<double>(sum.terms);
  // Sums of generated integers are exact. For reals, this is the worst case of both paths.
  const bool exact = !weights.given && weights.fill.amplitude > 0;
  const double allowed = exact ? 0
                               : 2 * unit_roundoff(type) * terms * terms *
                                     largest_magnitude(weights) *
                                     largest_magnitude(inputs[sum.data.tensor]);
  const Layout logical = Layout::row_major(layout.shape);
  const std::int64_t spots = std::clamp<std::int64_t>(50'000 / sum.terms, 2, 16);
  std::vector<std::pair<Dims, double>> plain;
  for (std::int64_t spot = 0; spot < spots; ++spot) {
    const auto drawn = static_cast<std::int64_t>(derive_key(weights.fill.key, spot) >> 1);
    plain.emplace_back(
        logical.coordinate(spot == 0 ? layout.elements() - 1 : drawn % layout.elements()), 0);
  }
  parallel_ranges(spots, ceil_div(spots, 2), [&](std::int64_t begin, std::int64_t end) {
    std::for_each(plain.begin() + begin, plain.begin() + end,
                  [&](auto& spot) { spot.second = reference_element(op, inputs, spot.first); });
  });
  for (const auto& [coordinate, expected] : plain)
    require_agreement(load(type, output, layout.offset(coordinate)), expected, allowed);
}

}  // namespace

double reference_element(const Product& op, const Inputs& inputs, const Dims& coordinate) {
  return with_family(op,
                     [&](const auto& family) { return plain_element(family, inputs, coordinate); });
}

void reference_output(const Product& op, const Inputs& inputs, DataType type, void* output,
                      const Layout& layout) {
  with_family(op, [&](const auto& family) { fast_output(family, inputs, type, output, layout); });
  spot_check(op, inputs, type, output, layout);
}

BoundedTensors reference_outputs(const Formula& op, const Assignment& task) {
  return with_family(op, [&](const auto& family) { return bounded_outputs(family, task); });
}

}  // namespace dnnbench
