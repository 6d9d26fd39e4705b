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

// An index of 32 bits gives the same values as one of 64, and vectorises twice as wide.
template <class Index>
DNNBENCH_ELEMENT std::uint32_t high_word(std::uint64_t key, Index index) {
  const auto high =
      sizeof(Index) > 4 ? static_cast<std::uint32_t>(static_cast<std::int64_t>(index) >> 32) : 0U;
  return static_cast<std::uint32_t>(key >> 32) + high * 0x9e3779b9U;
}

template <class Index>
DNNBENCH_ELEMENT std::uint32_t random_bits(std::uint64_t key, Index index) {
  return mix(mix(static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(key)) +
             high_word(key, index));
}

// Half the work of random_bits, for keys that are random themselves. The constants are those
// of lowbias32, from Chris Wellons's hash prospector.
template <class Index>
DNNBENCH_ELEMENT std::uint32_t element_bits(std::uint64_t key, Index index) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(key);
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15 ^ high_word(key, index)) * 0x846ca68bU;
  return bits ^ bits >> 16;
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

// The next three give a value before it is rounded to its type, which is f64 or else within f32.
template <class Real, class Index>
DNNBENCH_ELEMENT Real real_element(const Fill& fill, Index index) {
  const auto bits = static_cast<std::int32_t>(element_bits(fill.key, index));
  const bool is_spike = index == static_cast<Index>(fill.spike_index);
  if constexpr (std::is_same_v<Real, double>) {
    // Without low bits, f32 arithmetic would read these inputs exactly.
    const auto low = static_cast<std::int32_t>(element_bits(~fill.key, index) >> 1);
    return is_spike ? fill.spike
                    : fma(bits * 0x1p-31 + low * 0x1p-62, double{fill.unit}, double{fill.offset});
  } else {
    // Every device gives the same value, since it rounds once.
    return is_spike ? fill.spike
                    : fmaf(static_cast<float>(bits) * 0x1p-31F, fill.unit, fill.offset);
  }
}

// Without `MayMask`, there is taken to be one mask.
template <bool MayMask = true, class Index>
DNNBENCH_ELEMENT float integer_element(const Fill& fill, Index index) {
  const std::uint32_t bits = element_bits(fill.key, index);
  const auto magnitude = static_cast<std::int32_t>(1 + (bits & (fill.amplitude - 1)));
  const bool kept = !MayMask || (bits >> 12) * fill.masks >> 20 == fill.mask;
  const std::int32_t value = (bits & 0x100U) != 0 ? -magnitude : magnitude;
  return static_cast<float>(kept ? value : 0) * fill.unit;
}

// Integer division does not vectorise, and doubles are exact here.
template <class Index>
DNNBENCH_ELEMENT Index whole_quotient(Index value, double divisor) {
  return static_cast<Index>((static_cast<double>(value) + 0.5) * (1 / divisor));
}

// The index of the element that this one repeats or opposes, which may be itself. Without
// `MayLive`, the live fraction is taken to be 0.
template <bool MayLive, class Index>
DNNBENCH_ELEMENT Index leader_of(const Fill& fill, Index index) {
  const Pairing& pairing = fill.pairing;
  const auto length = static_cast<Index>(pairing.length);
  const auto stride = static_cast<Index>(pairing.stride);
  const Index half = length / 2;
  const Index outer = whole_quotient(index, pairing.stride);
  const Index slice = outer - whole_quotient(outer, pairing.length) * length;
  const Index shifted = slice - half + static_cast<Index>(pairing.shift);
  const Index leader = shifted >= half ? shifted - half : shifted;
  Index follows = (slice >= half ? 1 : 0) - (slice >= 2 * half ? 1 : 0);
  if constexpr (MayLive) {
    // Each line through the slices keeps one stretch of its pairs alive, at a random place.
    const Index line = whole_quotient(index - slice * stride, pairing.live_run);
    const auto start = static_cast<std::int32_t>(element_bits(~fill.key, line) >> 8);
    const float place = fmaf(static_cast<float>(leader), 1 / static_cast<float>(half),
                             static_cast<float>(start) * 0x1p-24F);
    follows = place - floorf(place) >= static_cast<float>(pairing.live_fraction) ? follows : 0;
  }
  return index + follows * (leader - slice) * stride;
}

template <class Index>
DNNBENCH_ELEMENT float paired_element(const Fill& fill, Index index, Index leader) {
  const float other_sign = 1 - 2 * static_cast<float>(static_cast<int>(fill.pairing.opposed));
  return (leader == index ? 1 : other_sign) * integer_element(fill, leader) + 0.0F;  // No -0.
}

// The type that an element of T is generated in.
template <class T>
using Generated = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
DNNBENCH_ELEMENT T fill_element(const Fill& fill, std::int64_t index) {
  if (fill.amplitude == 0) return narrow<T>(real_element<Generated<T>>(fill, index));
  return narrow<T>(fill.pairing.length > 0
                       ? paired_element(fill, index, leader_of<true>(fill, index))
                       : integer_element(fill, index));
}

}  // namespace dnnbench
