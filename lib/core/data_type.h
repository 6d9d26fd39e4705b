#pragma once

#include <cstdint>
#include <string_view>

namespace dnnbench {

// How elements are stored. TF32 is a permission on f32, not a storage type.
enum class DataType : std::uint8_t { f64, f32, f16, bf16 };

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
    case DataType::bf16:
      break;
  }
  return {"bf16", 2, 8, 0x1p-126, 0x1.fep127};
}

constexpr std::string_view name(DataType type) { return format_of(type).name; }
constexpr std::int64_t size_of(DataType type) { return format_of(type).bytes; }

// The largest relative error of rounding to nearest.
constexpr double unit_roundoff(DataType type) {
  return 1.0 / static_cast<double>(std::uint64_t{1} << format_of(type).precision);
}

}  // namespace dnnbench
