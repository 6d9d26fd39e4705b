// The rule for one output element, shared by CPU loops and GPU kernels.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/element.h"
#include "core/fill.h"

namespace dnnbench {

// Both patterns repeat every two bytes and are NaN from 16 bits up. They differ, so that a
// result made from a guard or a stale workspace is not mistaken for an unwritten one.
inline constexpr std::uint16_t kOutputPoison = 0xffff;
inline constexpr std::uint16_t kGuardPoison = 0x7ffd;

// Integers have no NaN. This is -107 in i8, which is rare, whereas -1 is common.
inline constexpr std::uint16_t kIntegerPoison = 0x9595;

constexpr std::uint16_t output_poison(DataType type) {
  return is_integer(type) ? kIntegerPoison : kOutputPoison;
}

// As an element's magnitude: any finite value is right; or anything is, poison included.
inline constexpr double kAnyFinite = 1e100;
inline constexpr double kAnything = 1e150;
inline constexpr double kMustBeNan = 1e140;  // Its expected value is 0, since NaN marks a gap.

// How many standard deviations of rounding error an element may show.
inline constexpr double kSigmas = 12;

struct Tolerance {
  bool exact = false;  // Only the expected value, rounded once, is right.
  // Generated data: sigma = eps sqrt(scale^2 + y^2).
  double eps = 0;
  double scale = 0;
  double most = HUGE_VAL;  // Caps the slack.
  double bias = 0;         // The relative error that may be systematic.
  double bias_sigmas = 7;  // How far chance may add to that.
  bool may_grow = false;   // Only a result that is systematically too small is wrong.
  double least_rms = 0;    // Of errors over their deviations, where they come from a dropout mask.
  // Per element: slack = per_magnitude magnitude + per_value |y| + least. The magnitude is the
  // sum of |terms| of a user's data, or a bound that the reference has derived.
  double per_magnitude = 0;
  double per_value = 0;
  double least = 0;
  // The output type.
  double roundoff = 0;
  double smallest_normal = 0;
  double largest = 0;
};

struct Allowance {
  double arithmetic;  // For the errors of the computation.
  double rounding;    // Half a unit in the last place of the output.
};

// Without `Spreads`, eps is taken to be 0.
template <bool Spreads = true>
DNNBENCH_ELEMENT Allowance allowance(const Tolerance& tolerance, double expected,
                                     double magnitude) {
  const double size = fabs(expected);
  const double scale = tolerance.scale;
  const double spread = Spreads ? kSigmas * tolerance.eps *
                                      sqrt(scale * scale + (tolerance.eps > 0 ? size * size : 0))
                                : 0;
  const double slack = (spread < tolerance.most ? spread : tolerance.most) +
                       tolerance.per_magnitude * magnitude + tolerance.per_value * size +
                       tolerance.least;
  const double reach =
      size + slack > tolerance.smallest_normal ? size + slack : tolerance.smallest_normal;
  const auto binade = bits_as<double>(bits_as<std::uint64_t>(reach) & 0x7ff0000000000000ULL);
  return {slack, binade * tolerance.roundoff};
}

// One element's contribution to a comparison, or the sum of many.
struct Tally {
  double wrong = 0;  // Counts are doubles so that one vector width serves the whole loop.
  double unwritten = 0;
  double gaps_written = 0;
  double used = 0;  // The largest share of the arithmetic allowance that an element took.
  // Sums for the bias test, with e the error, y the expected value and v the variance of e.
  double ey = 0;
  double yy = 0;
  double yyv = 0;
  double ee_over_v = 0;

  DNNBENCH_ELEMENT void add(const Tally& other) {
    wrong += other.wrong;
    unwritten += other.unwritten;
    gaps_written += other.gaps_written;
    used = other.used > used ? other.used : used;
    ey += other.ey;
    yy += other.yy;
    yyv += other.yyv;
    ee_over_v += other.ee_over_v;
  }
  DNNBENCH_ELEMENT double faults() const { return wrong + unwritten + gaps_written; }
};

// Tests the widened bits, which keeps the loops around this to one vector width.
template <class T>
DNNBENCH_ELEMENT bool is_poison(T got) {
  if constexpr (std::is_integral_v<T>) {
    return got == static_cast<T>(kIntegerPoison * 0x10001U);
  } else if constexpr (sizeof(T) == 1) {
    return static_cast<std::int64_t>(got) == 0xff;
  } else if constexpr (sizeof(T) == 8) {
    return bits_as<std::int64_t>(got) == -1;
  } else {
    constexpr int kUnusedBits = std::is_same_v<T, float> ? 0 : (std::is_same_v<T, Half> ? 13 : 16);
    return std::int64_t{bits_as<std::int32_t>(widen(got))} == -(std::int64_t{1} << kUnusedBits);
  }
}

// An expected NaN marks a gap in a strided tensor, where the poison must survive.
template <class T>
DNNBENCH_ELEMENT Tally classify(T got, double expected, bool right) {
  const double poisoned = is_poison(got) ? 1 : 0;
  const double gap = expected != expected ? 1 : 0;  // NOLINT(misc-redundant-expression)
  const double missed = right ? 0 : 1 - gap;
  return {missed * (1 - poisoned), missed * poisoned, gap * (1 - poisoned)};
}

// Without a reference, all that can be asked is a finite value.
template <class T>
DNNBENCH_ELEMENT Tally judge_finite(T got) {
  const bool written = sizeof(T) == 1 || !is_poison(got);  // In i8, poison is a value too.
  return classify(got, 0, written && fabs(static_cast<double>(widen(got))) < HUGE_VAL);
}

template <class T, class Expected>
DNNBENCH_ELEMENT Tally judge_exact(T got, Expected expected) {
  // At a tie either neighbour is right.
  const double nearest = widen(narrow<T>(expected));
  const double value = widen(got);
  const double mirrored = value - expected == expected - nearest ? nearest : value;
  return classify(got, expected, mirrored == nearest);
}

// What a finite error adds to the statistics.
DNNBENCH_ELEMENT Tally weigh_error(const Allowance& allowed, double error, double expected) {
  const double sigma = allowed.arithmetic * (1 / kSigmas);
  const double variance = sigma * sigma + allowed.rounding * allowed.rounding * (1 / 3.0) + 1e-300;
  return {0,
          0,
          0,
          (fabs(error) - allowed.rounding) / (allowed.arithmetic + 1e-300),
          error * expected,
          expected * expected,
          expected * expected * variance,
          error * error / variance};
}

template <class T>
DNNBENCH_ELEMENT Tally judge_bounded(const Tolerance& tolerance, T got, double expected,
                                     double magnitude) {
  const Allowance allowed = allowance(tolerance, expected, magnitude);
  const double value = widen(got);
  // Infinity stands for everything beyond the largest finite value, unless the type saturates.
  const double limit = fabs(expected) > tolerance.largest ? fabs(expected) : tolerance.largest;
  const bool overflowed = sizeof(T) > 1 && fabs(value) == HUGE_VAL && magnitude < kAnyFinite;
  const double error = (overflowed ? copysign(limit, value) : value) - expected;
  const double excess = fabs(error) - allowed.rounding;
  // NOLINTNEXTLINE(misc-redundant-expression)
  const double unless_nan = value != value && !is_poison(got) ? 0 : HUGE_VAL;
  const double judged =
      magnitude == kAnything ? 0 : (magnitude == kMustBeNan ? unless_nan : excess);
  const bool number = fabs(error) < HUGE_VAL;
  Tally tally = weigh_error({number ? allowed.arithmetic : 1, number ? allowed.rounding : 0},
                            number ? error : 0, number ? expected : 0);
  tally.add(classify(got, expected, judged <= allowed.arithmetic));
  return tally;
}

// The same for an element that is finite, bounded and right. Any other counts as wrong.
template <bool Spreads>
DNNBENCH_ELEMENT Tally judge_ordinary(const Tolerance& tolerance, double value, double expected,
                                      double magnitude) {
  const Allowance allowed = allowance<Spreads>(tolerance, expected, magnitude);
  Tally tally = weigh_error(allowed, value - expected, expected);
  const double limit =
      allowed.arithmetic < kAnyFinite && magnitude < kAnyFinite ? allowed.arithmetic : -HUGE_VAL;
  tally.wrong = fabs(value - expected) - allowed.rounding <= limit ? 0 : 1;
  return tally;
}

// An output and what it should hold, both in storage order on one device.
struct Comparison {
  const void* got = nullptr;
  DataType type = DataType::f32;
  std::int64_t count = 0;
  const void* expected = nullptr;  // If null, values need only be finite.
  DataType expected_type = DataType::f64;
  const double* magnitudes = nullptr;  // One per element, if the tolerance uses them.
  Tolerance tolerance;
};

template <class T>
struct FiniteJudge {
  const T* got;
  DNNBENCH_ELEMENT Tally operator()(std::int64_t i) const { return judge_finite(got[i]); }
};

template <class T, class Expected>
struct ExactJudge {
  const T* got;
  const Expected* expected;
  DNNBENCH_ELEMENT Tally operator()(std::int64_t i) const {
    return judge_exact(got[i], expected[i]);
  }
};

template <class T, class Expected, bool HasMagnitudes>
struct BoundedJudge {
  const T* got;
  const Expected* expected;
  const double* magnitudes;
  Tolerance tolerance;
  DNNBENCH_ELEMENT Tally operator()(std::int64_t i) const {
    return judge_bounded(tolerance, got[i], expected[i], HasMagnitudes ? magnitudes[i] : 0);
  }
};

// Calls `body` with a function from an offset to its Tally, made for this comparison's types
// and rule so that loops over it do not branch.
template <class Body>
auto with_judge(const Comparison& task, Body body) {
  return with_type(task.type, [&]<class T>(T) {
    const auto* got = static_cast<const T*>(task.got);
    if (task.expected == nullptr) return body(FiniteJudge<T>{got});
    if (task.magnitudes != nullptr) {
      return body(BoundedJudge<T, double, true>{got, static_cast<const double*>(task.expected),
                                                task.magnitudes, task.tolerance});
    }
    return with_wide_type(task.expected_type, [&]<class Expected>(Expected) {
      const auto* expected = static_cast<const Expected*>(task.expected);
      if (task.tolerance.exact) return body(ExactJudge<T, Expected>{got, expected});
      return body(BoundedJudge<T, Expected, false>{got, expected, nullptr, task.tolerance});
    });
  });
}

// Summed over a buffer's words, this changes if any one word does.
DNNBENCH_ELEMENT std::uint32_t checksum_term(std::uint32_t word, std::int64_t index) {
  return mix(word + static_cast<std::uint32_t>(index) * 0x9e3779b9U);
}

// The byte that a two-byte pattern puts at this address.
DNNBENCH_ELEMENT std::uint8_t pattern_byte(std::uint16_t pattern, const void* address) {
  return static_cast<std::uint8_t>(pattern >> 8 * (reinterpret_cast<std::uintptr_t>(address) & 1));
}

}  // namespace dnnbench
