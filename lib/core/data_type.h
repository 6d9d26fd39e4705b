#pragma once

#include <cstdint>
#include <string_view>

namespace dnnbench {

// How elements are stored. TF32 is a permission on f32, not a storage type.
enum class DataType : std::uint8_t { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, i32 };

// An integer type counts as a format whose values are all subnormal.

struct FloatFormat {
  std::string_view name;
  int bytes;
  int precision;  // Significand bits, the hidden one included.
  double smallest_normal;
  double largest;
};

constexpr FloatFormat format_of(DataType type) {
  switch (type) {
    case DataType::f64:
      return {"f64", 8, 53, 0x1p-1022, 0x1.fffffffffffffp1023};
    case DataType::f32:
      return {"f32", 4, 24, 0x1p-126, 0x1.fffffep127};
    case DataType::f16:
      return {"f16", 2, 11, 0x1p-14, 65504};
    case DataType::f8e4m3:
      return {"f8e4m3", 1, 4, 0x1p-6, 448};
    case DataType::f8e5m2:
      return {"f8e5m2", 1, 3, 0x1p-14, 57344};
    case DataType::i8:
      return {"i8", 1, 8, 0x1p7, 127};
    case DataType::i32:
      return {"i32", 4, 32, 0x1p31, 0x1p31 - 1};
    case DataType::bf16:
      break;
  }
  return {"bf16", 2, 8, 0x1p-126, 0x1.fep127};
}

constexpr std::string_view name(DataType type) { return format_of(type).name; }
constexpr std::int64_t size_of(DataType type) { return format_of(type).bytes; }

constexpr bool is_integer(DataType type) { return type == DataType::i8 || type == DataType::i32; }
constexpr bool is_fp8(DataType type) {
  return type == DataType::f8e4m3 || type == DataType::f8e5m2;
}

// Values beyond its range become its largest or its lowest, never infinity.
constexpr bool saturates(DataType type) { return is_integer(type) || is_fp8(type); }
constexpr double lowest(DataType type) {
  return -format_of(type).largest - (is_integer(type) ? 1 : 0);
}

// False if storing the value would saturate it, or turn a NaN into a number.
constexpr bool is_within(DataType type, double value) {
  return !saturates(type) || (value >= lowest(type) && value <= format_of(type).largest);
}

// The floating-point type that holds every value of `type`.
constexpr DataType widened(DataType type) {
  return type == DataType::f64 || type == DataType::i32 ? DataType::f64 : DataType::f32;
}

// The largest relative error of rounding to nearest.
constexpr double unit_roundoff(DataType type) {
  return 1.0 / static_cast<double>(std::uint64_t{1} << format_of(type).precision);
}

}  // namespace dnnbench
