#include "check/probe.h"

#include <algorithm>
#include <cmath>

#include "check/error_model.h"

namespace dnnbench {
namespace {

// Each probe costs a reference.
constexpr std::uint32_t kMostProbes = 64;
// For sums that would need more than that, and for masks that only add sensitivity.
constexpr std::uint32_t kFewProbes = 16;
constexpr double kMostMasks = 4096;

double mean_square(std::uint32_t amplitude) {
  return (amplitude + 1.0) * (2.0 * amplitude + 1) / 6;
}

// Integers up to this size are all exact.
double exact_range(DataType type) { return std::min(1 / unit_roundoff(type), 0x1p24); }

// The largest standard deviation of a sum that leaves an error of 1 visible.
double room(const Arithmetic& arithmetic, const Precision& precision, std::int64_t terms) {
  double range = exact_range(precision.output);
  if (is_fp8(precision.input) && arithmetic.tensor_cores)
    range = std::min(range, 1 / kFp8CoreRoundoff);
  if (has_narrow_sums(arithmetic)) range = std::min(range, exact_range(narrow_type(precision)));
  if (arithmetic.transform == Transform::winograd2) {
    // Its intermediate values are multiples of 1/4 per axis pair, and larger than the result.
    range = std::min(range, exact_range(transform_type(arithmetic, precision)) / 8);
  }
  const double seven_sigmas = (range - 8) / 7;
  if (arithmetic.transform == Transform::none || arithmetic.transform == Transform::winograd2)
    return seven_sigmas;
  return std::min(seven_sigmas, 1 / (48 * relative_error(arithmetic, precision, terms).total()));
}

// Weights of 33/32 times an integer keep sums exact in f32 and a wrong term visible, but no
// longer fit a 16-bit output. That puts its one rounding to an exact test as well.
float weight_unit(const Arithmetic& arithmetic, const Precision& precision, double deviation) {
  const bool wide_inside = !has_narrow_sums(arithmetic) && !arithmetic.narrow_transform;
  return size_of(precision.output) == 2 && wide_inside && 16 * deviation <= 0x1p18 ? 33.0F / 32 : 1;
}

void pair_slices(Inputs& inputs, const Product& op, double live_fraction) {
  const Contraction sum = op.contraction();
  const std::vector<TensorSpec> specs = op.tensors();
  // An odd shift keeps a fault in every second, fourth, ... slice from cancelling with itself.
  const std::int64_t shift = (random_bits(inputs[sum.output].fill.key, 0) | 1) % (sum.slices / 2);
  for (const Contraction::Factor& factor : {sum.data, sum.weights}) {
    Pairing& pairing = inputs[factor.tensor].fill.pairing;
    pairing.length = static_cast<double>(sum.slices);
    pairing.stride = static_cast<double>(
        Layout::row_major(specs[factor.tensor].layout.shape).strides[factor.summed_axis]);
    pairing.shift = static_cast<double>(shift);
  }
  Pairing& weights = inputs[sum.weights.tensor].fill.pairing;
  weights.opposed = true;
  weights.live_fraction = live_fraction;
  weights.live_run = static_cast<double>(sum.window);
}

}  // namespace

Inputs keyed_inputs(const Operator& op, std::uint64_t key) {
  Inputs inputs;
  for (const TensorSpec& spec : op.tensors()) {
    Values values;
    values.type = spec.type;
    values.fill.key = derive_key(key, std::ssize(inputs));
    values.given = spec.fixed;
    inputs.push_back(values);
  }
  return inputs;
}

IntegerPlan plan_integers(const Arithmetic& arithmetic, const Precision& precision,
                          const Contraction& sum) {
  const auto terms = static_cast<double>(sum.terms);
  const double deviation = room(arithmetic, precision, sum.terms);
  for (const std::uint32_t amplitude : {8U, 4U, 2U, 1U}) {
    const bool exact_in_f32 = amplitude == 1 || terms * amplitude * amplitude <= 0x1p24;
    if (exact_in_f32 && std::sqrt(terms) * mean_square(amplitude) <= deviation) return {amplitude};
  }
  const double live_terms = deviation * deviation;
  const auto masks = [](double needed, double most) {
    return static_cast<std::uint32_t>(std::clamp(std::ceil(needed), 1.0, most));
  };
  // Narrow sums would round before their terms cancel.
  if (has_narrow_sums(arithmetic)) return {.masks = masks(terms / live_terms, kMostMasks)};

  IntegerPlan plan;
  const std::int64_t pairs = sum.slices / 2;
  if (pairs > 0) {
    const double one_pair = sum.window > 1 ? 1 / static_cast<double>(pairs) : 0;
    plan.live_fraction = std::max(live_terms / terms, one_pair);
  }
  // An odd slice has no partner. Masks keep 99% of its sums where the output is exact.
  const double unpaired =
      terms * static_cast<double>(sum.slices % 2) / static_cast<double>(sum.slices);
  plan.masks = masks(unpaired / std::pow(exact_range(precision.output) / 2.6, 2), kFewProbes);
  return plan;
}

std::vector<Probe> planned_probes(const Product& op, const Arithmetic& arithmetic,
                                  const IntegerPlan& plan, std::uint64_t key) {
  const Contraction sum = op.contraction();
  Probe base;
  base.kind = ProbeKind::integer;
  base.inputs = keyed_inputs(op, key);
  for (Values& values : base.inputs) values.fill.amplitude = plan.amplitude;
  if (plan.live_fraction < 1) pair_slices(base.inputs, op, plan.live_fraction);
  base.term_share = 1.0 / plan.masks;
  base.scale =
      std::sqrt(static_cast<double>(sum.terms) * base.term_share) * mean_square(plan.amplitude);

  // A line holds the whole number of live pairs just below or just above its share.
  const auto slices = static_cast<double>(sum.slices);
  const double live_slices =
      2 * std::ceil(plan.live_fraction * std::floor(slices / 2) - 1e-9) + std::fmod(slices, 2);
  base.live_scale = base.scale * std::sqrt(live_slices / slices);
  base.fits_16_bits = has_narrow_sums(arithmetic) || arithmetic.narrow_transform;

  std::vector<Probe> probes(plan.masks <= kMostProbes ? plan.masks : kFewProbes, base);
  for (std::uint32_t mask = 0; mask < probes.size(); ++mask) {
    Probe& probe = probes[mask];

    probe.key = fmt::format("{} {} {}/{}", plan.amplitude, plan.live_fraction, mask, plan.masks);
    probe.inputs[sum.weights.tensor].fill.masks = plan.masks;
    probe.inputs[sum.weights.tensor].fill.mask = mask;
  }
  return probes;
}

void number_probes(std::vector<Probe>& probes) {
  for (std::size_t i = 0; i < probes.size(); ++i)
    probes[i].name = probes.size() == 1 ? "integer" : fmt::format("integer-{}", i + 1);
}

std::vector<Probe> integer_probes(const Product& op, const Arithmetic& arithmetic,
                                  std::uint64_t seed) {
  const Contraction sum = op.contraction();
  std::vector<Probe> probes =
      planned_probes(op, arithmetic, plan_integers(arithmetic, op.types, sum), derive_key(seed, 1));
  for (Probe& probe : probes) {
    const float unit = weight_unit(arithmetic, op.types, probe.scale);
    probe.inputs[sum.weights.tensor].fill.unit = unit;
    probe.scale *= unit;
    probe.live_scale *= unit;
    probe.key += fmt::format(" {}", unit);
  }
  number_probes(probes);
  return probes;
}

double term_coverage(const std::vector<Probe>& probes) {
  double coverage = 0;
  for (const Probe& probe : probes)
    coverage += probe.kind == ProbeKind::integer ? probe.term_share : 0;
  return coverage;
}

Probe real_probe(const Product& op, std::uint64_t seed) {
  Probe probe;
  probe.name = probe.key = "real";
  probe.inputs = keyed_inputs(op, derive_key(seed, 2));
  probe.scale = probe.live_scale = std::sqrt(static_cast<double>(op.contraction().terms)) / 3;
  return probe;
}

}  // namespace dnnbench
