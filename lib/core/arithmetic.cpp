#include "core/arithmetic.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace dnnbench {

std::string describe(const Arithmetic& arithmetic) {
  const auto traits = std::to_array<std::pair<bool, std::string_view>>({
      {arithmetic.transform == Transform::winograd2, "Winograd F(2,3)"},
      {arithmetic.transform == Transform::winograd4, "Winograd F(4,3)"},
      {arithmetic.transform == Transform::fft, "FFT"},
      {arithmetic.narrow_transform, "short transformed operands"},
      {arithmetic.tensor_cores, "tensor cores"},
      {arithmetic.operands == Operands::tf32, "TF32 inputs"},
      {arithmetic.operands == Operands::f16, "f16 inputs"},
      {arithmetic.operands == Operands::bf16, "bf16 inputs"},
      {arithmetic.single_precision, "f32 arithmetic"},
      {arithmetic.narrow_accumulator, "a 16-bit accumulator"},
      {arithmetic.narrow_partial_sums > 0, "16-bit partial sums"},
      {arithmetic.fast_accumulation, "fast accumulation"},
      {arithmetic.saturates_pairs, "saturating pairs of products"},
      {arithmetic.short_functions, "11-bit functions"},
      {arithmetic.narrow_range, "moderate inputs only"},
      {arithmetic.own_dropout, "its own dropout mask"},
  });
  std::vector<std::string_view> present;
  for (const auto& [applies, words] : traits) {
    if (applies) present.push_back(words);
  }
  return fmt::format("{}", fmt::join(present, ", "));
}

// Roundings add up as a random walk. Truncation always errs toward zero, so it grows with the
// count.
double summation_error(double roundoff, double terms, double products) {
  return roundoff * (0.25 * std::sqrt(terms) + 1) +
         (products > 0 ? roundoff * (0.1 * products + 1) : 0);
}

bool allows_short_functions(const Precision& asked) {
  return asked.tf32 || size_of(asked.input) <= 2;
}

std::string objection(const Arithmetic& arithmetic, const Precision& asked) {
  if (arithmetic.single_precision && asked.input == DataType::f64) return "computes in f32";
  if (arithmetic.operands == Operands::f16) return "converts its inputs to f16";
  if (arithmetic.operands == Operands::bf16) return "converts its inputs to bf16";
  if (arithmetic.saturates_pairs) return "may saturate a pair of products in 16 bits";
  if (arithmetic.fast_accumulation && !asked.fast)
    return "never promotes its sums; acc=fast allows that";
  if (arithmetic.short_functions && !allows_short_functions(asked))
    return "approximates functions to 11 bits; the type tf32 allows that";
  const bool narrow_input = size_of(asked.input) == 2;
  if (size_of(asked.input) > 2 && !asked.tf32) {
    if (arithmetic.operands == Operands::tf32) return "may use TF32; the type tf32 allows that";
    if (arithmetic.tensor_cores) return "truncates its sums; the type tf32 allows that";
  }
  const bool narrow_sums = arithmetic.narrow_accumulator || arithmetic.narrow_partial_sums > 0;
  if (narrow_sums && size_of(asked.accumulator) > 2) {
    return narrow_input
               ? fmt::format("keeps sums in 16 bits; acc={} allows that", name(asked.input))
               : "keeps sums in 16 bits";
  }
  return {};
}

}  // namespace dnnbench
