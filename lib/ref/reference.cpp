#include "ref/reference.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "ref/conv.h"

namespace dnnbench {
namespace {

// The registry of references: one line per family.
template <class Body>
auto with_family(const Operator& op, Body body) {
  if (const auto* conv = dynamic_cast<const Conv*>(&op)) return body(*conv);
  throw Error("{} has no reference", op.family());
}

double largest_magnitude(const Values& values) {
  if (!values.given) return std::max(values.fill.amplitude, 1U);
  double largest = 0;
  for (const double value : *values.given) largest = std::max(largest, std::abs(value));
  return largest;
}

void spot_check(const Operator& op, const Inputs& inputs, DataType type, const void* output,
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
  for (const auto& [coordinate, expected] : plain) {
    const double got = load(type, output, layout.offset(coordinate));
    if (got != expected && !(std::abs(got - expected) <= allowed)) {
      throw Error(
          "the reference fails its own check: BLAS gave {} where the plain definition gives {}. "
          "This BLAS build may miscompute on this processor; try OPENBLAS_CORETYPE=Haswell",
          got, expected);
    }
  }
}

}  // namespace

double reference_element(const Operator& op, const Inputs& inputs, const Dims& coordinate) {
  return with_family(op,
                     [&](const auto& family) { return plain_element(family, inputs, coordinate); });
}

void reference_output(const Operator& op, const Inputs& inputs, DataType type, void* output,
                      const Layout& layout) {
  with_family(op, [&](const auto& family) { fast_output(family, inputs, type, output, layout); });
  spot_check(op, inputs, type, output, layout);
}

}  // namespace dnnbench
