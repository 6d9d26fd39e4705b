// Counter-based test data: an element's value depends only on its row-major index, so any
// device can produce any element in any layout without a stored copy.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/element.h"

namespace dnnbench {

DNNBENCH_ELEMENT std::uint32_t mix(std::uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

DNNBENCH_ELEMENT std::uint32_t random_bits(std::uint64_t key, std::int64_t index) {
  const auto high = static_cast<std::uint32_t>(index >> 32);
  const std::uint32_t inner =
      mix(static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(key));
  return mix(inner + static_cast<std::uint32_t>(key >> 32) + high * 0x9e3779b9U);
}

// An independent key for each value of `stream`.
DNNBENCH_ELEMENT std::uint64_t derive_key(std::uint64_t key, std::int64_t stream) {
  return std::uint64_t{random_bits(key, 2 * stream)} << 32 | random_bits(key, 2 * stream + 1);
}

// Makes slices in the second half of an axis repeat, or oppose, slices in the first half, so
// that their terms cancel and a long sum of non-zero terms stays small.
struct Pairing {
  double length = 0;  // Slices that are summed together; 0 turns pairing off.
  double stride = 1;  // Row-major distance between slices.
  double shift = 0;   // Slice `half + j` follows slice `(j + shift) mod half`.
  bool opposed = false;
  double live_fraction = 0;  // The share of opposed pairs that stay independent.
  double live_run = 1;       // This many consecutive elements live or cancel together.
};

struct Fill {
  std::uint64_t key = 0;
  // 0 gives uniform reals in [-1, 1]; a power of two gives non-zero integers up to it.
  std::uint32_t amplitude = 0;
  float unit = 1;                 // Multiplies either.
  float offset = 0;               // Is then added to the reals.
  std::int64_t spike_index = -1;  // This one of the reals is `spike` instead.
  float spike = 0;
  Pairing pairing;
  // The elements fall into `masks` disjoint sets, and all but set `mask` are zero.
  std::uint32_t masks = 1;
  std::uint32_t mask = 0;
};

template <class T>
DNNBENCH_ELEMENT T real_element(const Fill& fill, std::int64_t index) {
  const auto bits = static_cast<std::int32_t>(random_bits(fill.key, index));
  if constexpr (std::is_same_v<T, double>) {
    // Without low bits, f32 arithmetic would read these inputs exactly.
    const auto low = static_cast<std::int32_t>(random_bits(~fill.key, index) >> 1);
    return index == fill.spike_index
               ? fill.spike
               : fma(bits * 0x1p-31 + low * 0x1p-62, double{fill.unit}, double{fill.offset});
  } else {
    // The product is exact in f64, so every device gives the same value, with FMA or without.
    const double real = static_cast<float>(bits) * 0x1p-31F;
    return narrow<T>(index == fill.spike_index
                         ? fill.spike
                         : static_cast<float>(real * fill.unit + fill.offset));
  }
}

DNNBENCH_ELEMENT float integer_element(const Fill& fill, std::int64_t index) {
  const std::uint32_t bits = random_bits(fill.key, index);
  const auto magnitude = static_cast<std::int32_t>(1 + (bits & (fill.amplitude - 1)));
  const bool kept = (bits >> 12) * fill.masks >> 20 == fill.mask;
  const std::int32_t value = (bits & 0x100U) != 0 ? -magnitude : magnitude;
  return static_cast<float>(kept ? value : 0) * fill.unit;
}

// Index arithmetic is in doubles, which are exact here, because integer division does not
// vectorise.
DNNBENCH_ELEMENT double whole_quotient(double value, double divisor) {
  return floor((value + 0.5) * (1 / divisor));
}

DNNBENCH_ELEMENT float paired_element(const Fill& fill, std::int64_t index) {
  const Pairing& pairing = fill.pairing;
  const auto position = static_cast<double>(index);
  const double half = floor(pairing.length / 2);
  const double outer = whole_quotient(position, pairing.stride);
  const double slice = outer - whole_quotient(outer, pairing.length) * pairing.length;
  const double shifted = slice - half + pairing.shift;
  const double leader = shifted >= half ? shifted - half : shifted;

  // Each line through the slices keeps one stretch of its pairs alive, at a random place.
  const double line = whole_quotient(position - slice * pairing.stride, pairing.live_run);
  const auto start =
      static_cast<std::int32_t>(random_bits(~fill.key, static_cast<std::int64_t>(line)) >> 1);
  const double place = leader * (1 / half) + start * 0x1p-31;
  const bool cancels = place - floor(place) >= pairing.live_fraction;
  const double follower = slice >= half ? (slice < 2 * half ? 1.0 : 0.0) : 0.0;
  const double follows = cancels ? follower : 0.0;

  const double source = position + follows * (leader - slice) * pairing.stride;
  const auto sign = static_cast<float>(1 - (pairing.opposed ? 2 : 0) * follows);
  return sign * integer_element(fill, static_cast<std::int64_t>(source)) + 0.0F;  // No -0.
}

template <class T>
DNNBENCH_ELEMENT T fill_element(const Fill& fill, std::int64_t index) {
  if (fill.amplitude == 0) return real_element<T>(fill, index);
  return narrow<T>(fill.pairing.length > 0 ? paired_element(fill, index)
                                           : integer_element(fill, index));
}

}  // namespace dnnbench
