// Conversions of single elements, shared by CPU loops and GPU kernels. They are written
// as selects so that the loops around them vectorise.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/data_type.h"

#ifdef __CUDACC__
#define DNNBENCH_ELEMENT __host__ __device__ inline
#else
#define DNNBENCH_ELEMENT [[gnu::always_inline]] inline
#endif

namespace dnnbench {

enum class Half : std::uint16_t {};
enum class BFloat : std::uint16_t {};
enum class Fp8E4 : std::uint8_t {};
enum class Fp8E5 : std::uint8_t {};

template <class To, class From>
DNNBENCH_ELEMENT To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

DNNBENCH_ELEMENT double widen(double value) { return value; }
DNNBENCH_ELEMENT float widen(float value) { return value; }

DNNBENCH_ELEMENT float widen(BFloat value) {
  return bits_as<float>(static_cast<std::uint32_t>(value) << 16);
}

DNNBENCH_ELEMENT float widen(Half value) {
  const auto bits = static_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffU;
  const std::uint32_t rebias = magnitude >= 0x7c00U ? 224U << 23 : 112U << 23;
  const auto subnormal =
      bits_as<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const std::uint32_t result = magnitude < 0x400U ? subnormal : (magnitude << 13) + rebias;
  return bits_as<float>(result | (bits & 0x8000U) << 16);
}

DNNBENCH_ELEMENT float widen(std::int8_t value) { return value; }
DNNBENCH_ELEMENT double widen(std::int32_t value) { return value; }

DNNBENCH_ELEMENT float widen(Fp8E5 value) {
  return widen(static_cast<Half>(static_cast<std::uint32_t>(value) << 8));
}

// It has no infinity, and one NaN of each sign.
DNNBENCH_ELEMENT float widen(Fp8E4 value) {
  const auto bits = static_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fU;
  const auto subnormal =
      bits_as<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-9F);
  const std::uint32_t normal = magnitude == 0x7fU ? 0x7ff00000U : (magnitude << 20) + (120U << 23);
  return bits_as<float>((magnitude < 8 ? subnormal : normal) | (bits & 0x80U) << 24);
}

template <class To>
DNNBENCH_ELEMENT To narrow_to_fp8(float value) {
  constexpr bool kE4 = std::is_same_v<To, Fp8E4>;
  constexpr std::uint32_t kDropped = kE4 ? 20 : 21;
  constexpr std::uint32_t kRebias = (kE4 ? 120U : 112U) << 23;
  constexpr std::uint32_t kLargest = kE4 ? 0x7eU : 0x7bU;
  constexpr float kRounder = kE4 ? 0x1p14F : 0x1p7F;  // Its ulp is the subnormals' spacing.
  const auto bits = bits_as<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const auto subnormal = bits_as<std::uint32_t>(bits_as<float>(magnitude) + kRounder) -
                         bits_as<std::uint32_t>(kRounder);
  const std::uint32_t normal =
      (magnitude - kRebias + (1U << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1U)) >> kDropped;
  const std::uint32_t finite =
      magnitude < kRebias + (1U << 23) ? subnormal : (normal < kLargest ? normal : kLargest);
  return static_cast<To>(magnitude > 0x7f800000U ? 0x7fU : finite | (bits >> 24 & 0x80U));
}

// NaN becomes the lowest value.
template <class To, class Real>
DNNBENCH_ELEMENT To narrow_to_integer(Real value) {
  constexpr Real kLimit = sizeof(To) == 1 ? 0x1p7 : 0x1p31;
  const Real raised = value > -kLimit ? value : -kLimit;
  return static_cast<To>(std::rint(raised < kLimit - 1 ? raised : kLimit - 1));
}

// Rounds to nearest, ties to even; fp8 and integers saturate. Doubles reach the short
// floating-point types through float.
template <class To, class From>
DNNBENCH_ELEMENT To narrow(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    return narrow_to_integer<To, std::conditional_t<sizeof(To) == 1, From, double>>(value);
  } else if constexpr (sizeof(To) == 1) {
    return narrow_to_fp8<To>(static_cast<float>(value));
  } else {
    const auto bits = bits_as<std::uint32_t>(static_cast<float>(value));
    const std::uint32_t magnitude = bits & 0x7fffffffU;
    const bool is_nan = magnitude > 0x7f800000U;
    if constexpr (std::is_same_v<To, BFloat>) {
      return static_cast<To>(is_nan ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
    } else {
      // Adding one half lets the FPU round to the spacing of f16 subnormals.
      const auto subnormal = bits_as<std::uint32_t>(bits_as<float>(magnitude) + 0.5F) - 0x3f000000U;
      const std::uint32_t normal =
          (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
      const std::uint32_t finite = magnitude < 113U << 23 ? subnormal : normal;
      const std::uint32_t special = is_nan ? 0x7e00U : 0x7c00U;
      return static_cast<To>((magnitude >= 143U << 23 ? special : finite) | (bits >> 16 & 0x8000U));
    }
  }
}

// Calls `body` with a value of the C++ type that stores `type`.
template <class Body>
decltype(auto) with_type(DataType type, Body&& body) {
  switch (type) {
    case DataType::f64:
      return body(double{});
    case DataType::f32:
      return body(float{});
    case DataType::f16:
      return body(Half{});
    case DataType::f8e4m3:
      return body(Fp8E4{});
    case DataType::f8e5m2:
      return body(Fp8E5{});
    case DataType::i8:
      return body(std::int8_t{});
    case DataType::i32:
      return body(std::int32_t{});
    case DataType::bf16:
      break;
  }
  return body(BFloat{});
}

// The same for the two types that CPU code computes in.
template <class Body>
decltype(auto) with_wide_type(DataType type, Body&& body) {
  if (type == DataType::f64) return body(double{});
  return body(float{});
}

inline double round_to(DataType type, double value) {
  return with_type(type, [&]<class T>(T) { return static_cast<double>(widen(narrow<T>(value))); });
}

inline double load(DataType type, const void* data, std::int64_t offset) {
  return with_type(type, [&]<class T>(T) {
    return static_cast<double>(widen(static_cast<const T*>(data)[offset]));
  });
}

inline void store(DataType type, void* data, std::int64_t offset, double value) {
  with_type(type, [&]<class T>(T) { static_cast<T*>(data)[offset] = narrow<T>(value); });
}

}  // namespace dnnbench
