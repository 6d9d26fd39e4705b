#pragma once

#include <cstdint>
#include <string>

#include "core/data_type.h"

namespace dnnbench {

// The arithmetic that a problem asks for.
struct Precision {
  DataType input = DataType::f32;
  DataType output = DataType::f32;
  DataType accumulator = DataType::f32;
  bool tf32 = false;
  bool fast = false;  // fp8 sums need not be promoted to f32 as they grow.
};

// What an algorithm shortens its inputs to before it multiplies them.
enum class Operands : std::uint8_t { stored, tf32, f16, bf16 };

enum class Transform : std::uint8_t {
  none,
  winograd2,  // F(2,3) on the points 0, 1 and -1, which is exact on small integers.
  winograd4,  // F(4,3), or an unknown tile.
  fft,
};

// The arithmetic that an algorithm declares. Its error bound follows from this alone.
struct Arithmetic {
  Operands operands = Operands::stored;
  bool tensor_cores = false;        // Accumulation may truncate instead of rounding.
  bool single_precision = false;    // Computes in f32 although the problem is f64.
  bool narrow_accumulator = false;  // Every addition is rounded to 16 bits.
  int narrow_partial_sums = 0;      // At most this many partial sums are stored in 16 bits.
  Transform transform = Transform::none;
  bool narrow_transform = false;  // Transformed operands are stored as short as the inputs.

  bool fast_accumulation = false;  // fp8 sums keep the tensor cores' 14 bits to their end.
  bool saturates_pairs = false;    // The sum of two i8 products is cut to 16 bits.
  bool short_functions = false;    // tanh, erf and the like are right to 11 bits only.
  bool narrow_range = false;       // Overflows or cancels on inputs of large size or mean.
  bool own_dropout = false;        // It draws a mask that the reference cannot reproduce.

  bool operator==(const Arithmetic&) const = default;
};

// What to declare when a library admits to 16-bit partial sums without saying how many.
inline constexpr int kUnknownPartialSums = 256;

// For example "tensor cores, TF32 inputs"; empty for plain IEEE arithmetic.
std::string describe(const Arithmetic& arithmetic);

// The standard deviation of a sum's error, relative to the root of its squared terms and itself.
// `products` are the terms that a tensor core truncates.
double summation_error(double roundoff, double terms, double products);

// True unless the problem asks for results of f32's precision or more.
bool allows_short_functions(const Precision& asked);

// Why the arithmetic is looser than `asked` allows, with the remedy; empty if it is allowed.
std::string objection(const Arithmetic& arithmetic, const Precision& asked);

}  // namespace dnnbench
