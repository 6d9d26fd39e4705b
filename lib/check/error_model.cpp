#include "check/error_model.h"

#include <algorithm>
#include <cmath>

#include "core/simd.h"

namespace dnnbench {
namespace {

// How much a transform magnifies the errors made inside it. Fitted.
double amplification(Transform transform) {
  switch (transform) {
    case Transform::none:
      return 1;
    case Transform::fft:
      return 4;  // cuDNN's errs twice as much as an emulation on short sums.
    case Transform::winograd2:
      return 3;
    case Transform::winograd4:
      break;
  }
  return 40;
}

// Winograd's sums are shorter than the convolution's: each product stands for a whole window.
double terms_per_product(Transform transform) {
  if (transform == Transform::winograd2) return 4;
  return transform == Transform::winograd4 ? 9 : 1;
}

double accumulator_roundoff(const Arithmetic& arithmetic, const Precision& precision) {
  const bool in_f64 = precision.input == DataType::f64 && !arithmetic.single_precision;
  // In f64 the reference errs as much as the algorithm does.
  return in_f64 ? 2 * unit_roundoff(DataType::f64) : unit_roundoff(DataType::f32);
}

double operand_roundoff(const Arithmetic& arithmetic) {
  if (arithmetic.operands == Operands::stored) {
    return arithmetic.single_precision ? unit_roundoff(DataType::f32) : 0;
  }
  return unit_roundoff(arithmetic.operands == Operands::bf16 ? DataType::bf16 : DataType::f16);
}

double partial_sums(const Arithmetic& arithmetic, std::int64_t terms) {
  return static_cast<double>(
      std::min<std::int64_t>(arithmetic.narrow_partial_sums, ceil_div(terms, 8)));
}

// How many fp8 products a tensor core sums before the sum is promoted to f32. Kernels that promote
// do so every 128.
double fp8_run(const Arithmetic& arithmetic, const Precision& precision, double terms) {
  if (!is_fp8(precision.input) || !arithmetic.tensor_cores) return 0;
  return arithmetic.fast_accumulation ? terms : std::min(terms, 256.0);
}

// A user's terms can all be alike, and then their rounding errors do not cancel.
void bound_by_magnitudes(Tolerance& tolerance, const Arithmetic& arithmetic,
                         const Precision& precision, std::int64_t terms,
                         const Magnitudes& magnitudes) {
  const auto add_roundings = [&](double roundoff, double count) {
    // The worst case, or else a random walk plus the drift of terms that share a sign.
    const double random = kSigmas * (0.25 * std::sqrt(count) + 1);
    tolerance.per_magnitude += roundoff * std::min(count + 1, random);
    if (random < count + 1) tolerance.per_value += roundoff * count;
  };
  const auto count = static_cast<double>(terms);
  const double roundoff = accumulator_roundoff(arithmetic, precision);
  const FloatFormat narrow = format_of(narrow_type(precision));
  add_roundings(arithmetic.tensor_cores ? 2 * roundoff : roundoff, count);
  if (arithmetic.narrow_accumulator) add_roundings(unit_roundoff(narrow_type(precision)), count);
  if (arithmetic.narrow_partial_sums > 0) {
    add_roundings(unit_roundoff(narrow_type(precision)), partial_sums(arithmetic, terms));
  }
  tolerance.per_magnitude += kFp8CoreRoundoff * fp8_run(arithmetic, precision, count);
  tolerance.per_magnitude += 4 * operand_roundoff(arithmetic);  // Both factors may be truncated.

  // Products may underflow, and hardware may flush them to zero.
  const bool in_f64 = precision.input == DataType::f64 && !arithmetic.single_precision;
  tolerance.least = count * format_of(in_f64 ? DataType::f64 : DataType::f32).smallest_normal;
  // Below the normal range, 16-bit intermediate values keep an absolute precision only.
  const double subnormal_error =
      kSigmas * narrow.smallest_normal * unit_roundoff(narrow_type(precision));
  if (has_narrow_sums(arithmetic)) tolerance.least += std::sqrt(count) * subnormal_error;
  if (arithmetic.narrow_transform && precision.input == DataType::f16) {
    tolerance.least += amplification(arithmetic.transform) * subnormal_error;
  }
  // A transform spreads the errors of large values over their neighbours.
  if (arithmetic.transform != Transform::none) {
    tolerance.least +=
        kSigmas * relative_error(arithmetic, precision, terms).total() * magnitudes.largest;
  }
}

}  // namespace

bool has_narrow_sums(const Arithmetic& arithmetic) {
  return arithmetic.narrow_accumulator || arithmetic.narrow_partial_sums > 0;
}

DataType narrow_type(const Precision& precision) {
  return precision.input == DataType::bf16 ? DataType::bf16 : DataType::f16;
}

DataType transform_type(const Arithmetic& arithmetic, const Precision& precision) {
  if (arithmetic.narrow_transform) return narrow_type(precision);
  return precision.input == DataType::f64 ? DataType::f64 : DataType::f32;
}

RelativeError relative_error(const Arithmetic& arithmetic, const Precision& precision,
                             std::int64_t terms) {
  const auto count = static_cast<double>(terms);
  const double roundoff = accumulator_roundoff(arithmetic, precision);
  const double narrow = unit_roundoff(narrow_type(precision));
  const double products =
      arithmetic.tensor_cores ? count / terms_per_product(arithmetic.transform) : 0;
  RelativeError error{summation_error(roundoff, count, products),
                      1.5 * operand_roundoff(arithmetic)};
  // Each product is cut toward zero, and their signs are random.
  if (const double run = fp8_run(arithmetic, precision, count); run > 0)
    error.accumulation += kFp8CoreRoundoff * (0.5 * std::sqrt(run) + 1);
  if (arithmetic.narrow_accumulator) error.accumulation += narrow * (0.25 * std::sqrt(count) + 0.5);
  if (arithmetic.narrow_partial_sums > 0) {
    error.accumulation += narrow * (0.25 * std::sqrt(partial_sums(arithmetic, terms)) + 0.5);
  }
  // TF32 then applies to the transformed operands instead of the inputs.
  if (arithmetic.narrow_transform && arithmetic.operands == Operands::tf32) error.operands = 0;
  if (arithmetic.narrow_transform) error.operands += 0.7 * narrow;
  error.accumulation *= amplification(arithmetic.transform);
  error.operands *= amplification(arithmetic.transform);
  return error;
}

Roundoffs roundoffs_of(const Arithmetic& arithmetic, const Precision& precision) {
  Roundoffs errors;
  errors.compute = accumulator_roundoff(arithmetic, precision);
  errors.functions = arithmetic.short_functions ? 0x1.2p-11 : 16 * errors.compute;
  errors.operands = operand_roundoff(arithmetic);
  errors.truncates = arithmetic.tensor_cores;
  // Every kernel for 16-bit data keeps some values that short, so none has to declare it.
  if (size_of(precision.input) == 2) {
    errors.stored = unit_roundoff(precision.input);
    errors.smallest_stored = format_of(precision.input).smallest_normal;
    errors.truncates = true;
    if (has_narrow_sums(arithmetic)) errors.partial_sums = errors.stored;
  }
  return errors;
}

void FusedBound::start(Carried data, const double* magnitudes) const {
  vectorized([&, rule = sums](auto) {
    for (std::size_t i = 0; i < data.values.size(); ++i)
      data.slack[i] =
          allowance(rule, data.values[i], magnitudes != nullptr ? magnitudes[i] : 0).arithmetic;
  });
}

FusedBound fused_bound(const Probe& probe, Tolerance sums, const Arithmetic& arithmetic,
                       const Product& op) {
  PostErrors steps{roundoffs_of(arithmetic, op.types)};
  const auto terms = static_cast<double>(op.contraction().terms);
  steps.addend = sums.per_magnitude + kSigmas * sums.eps;
  if (sums.exact) {
    // The products are exact, but a library may scale each block of them and add it to a side
    // input.
    const double blocks = op.types.input == DataType::i8 ? 2 : 4 + std::sqrt(terms) / 2;
    steps.addend = op.post.empty() ? 0 : steps.roundoffs.compute * blocks;

    sums = {.per_value = steps.addend,
            .least = op.types.input == DataType::i8 ? 0 : steps.addend * probe.scale};
  }
  if (has_narrow_sums(arithmetic))
    steps.roundoffs.compute = unit_roundoff(narrow_type(op.types)) / 2;
  return {sums, steps};
}

Tolerance tolerance_for(const Probe& probe, const Arithmetic& arithmetic,
                        const Precision& precision, const Contraction& sum,
                        const Magnitudes& magnitudes) {
  Tolerance tolerance;
  tolerance.roundoff = unit_roundoff(precision.output);
  tolerance.smallest_normal = format_of(precision.output).smallest_normal;
  tolerance.largest = format_of(precision.output).largest;
  tolerance.exact = precision.input == DataType::i8;
  if (tolerance.exact) return tolerance;
  if (probe.kind == ProbeKind::user) {
    bound_by_magnitudes(tolerance, arithmetic, precision, sum.terms, magnitudes);
    return tolerance;
  }
  const bool exact_steps =
      arithmetic.transform == Transform::none || arithmetic.transform == Transform::winograd2;
  tolerance.exact =
      probe.kind == ProbeKind::integer && exact_steps &&
      (probe.fits_16_bits || (!has_narrow_sums(arithmetic) && !arithmetic.narrow_transform));
  // Slices that cancel are shortened alike, so only the live terms show operand errors.
  const RelativeError error = relative_error(arithmetic, precision, sum.terms);
  tolerance.eps = error.total();
  tolerance.scale =
      (error.accumulation * probe.scale + error.operands * probe.live_scale) / error.total();
  if (probe.kind == ProbeKind::integer) {
    // A transform's errors follow its inputs, not the result, so a wrong term stays visible.
    if (!has_narrow_sums(arithmetic))
      tolerance.most = std::max(0.75 * probe.term, kSigmas * tolerance.eps * tolerance.scale);
    return tolerance;
  }
  // With few terms, the rounding errors of different elements are not independent.
  if (sum.mean_terms < 8) return tolerance;
  // What a transform magnifies is random, unless few operands feed every output.
  const double systematic = 6 / amplification(arithmetic.transform) +
                            5 / std::sqrt(static_cast<double>(sum.fewest_operands));
  tolerance.bias = 1.5 * tolerance.eps * std::min(systematic, 1.0) + tolerance.roundoff / 8;
  return tolerance;
}

double allowance_share(const Tolerance& tolerance, const Magnitudes& magnitudes) {
  if (tolerance.exact) return 0;
  if (tolerance.eps > 0) return kSigmas * tolerance.eps;

  return tolerance.per_value +
         (tolerance.per_magnitude * magnitudes.rms + tolerance.least) / magnitudes.output_rms;
}

double bias_share(const Tally& tally, const Tolerance& tolerance) {
  if (tolerance.bias == 0 || tally.yy == 0 || (tolerance.may_grow && tally.ey > 0)) return 0;
  return std::abs(tally.ey) /
         (tolerance.bias * tally.yy + tolerance.bias_sigmas * std::sqrt(tally.yyv));
}

std::vector<Arithmetic> looser_models(const Arithmetic& declared, const Precision& precision) {
  std::vector<Arithmetic> models;
  Arithmetic model = declared;
  const auto step = [&](auto& field, auto value) {
    if (field >= value) return;
    field = value;
    models.push_back(model);
  };
  if (precision.input == DataType::i8) return models;
  if (precision.input == DataType::f64) step(model.single_precision, true);
  step(model.tensor_cores, true);
  if (is_fp8(precision.input)) {
    step(model.fast_accumulation, true);
  } else if (size_of(precision.input) > 2) {
    if (model.transform != Transform::none) model.narrow_transform = true;
    step(model.operands, Operands::tf32);
    step(model.operands, Operands::bf16);
  } else {
    if (model.transform != Transform::none) step(model.narrow_transform, true);
    step(model.narrow_partial_sums, kUnknownPartialSums);
    model.narrow_partial_sums = declared.narrow_partial_sums;
    step(model.narrow_accumulator, true);
  }
  return models;
}

}  // namespace dnnbench
