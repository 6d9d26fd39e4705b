#include "core/arithmetic.h"

#include <fmt/format.h>

#include <array>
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
  });
  std::vector<std::string_view> present;
  for (const auto& [applies, words] : traits) {
    if (applies) present.push_back(words);
  }
  return fmt::format("{}", fmt::join(present, ", "));
}

std::string objection(const Arithmetic& arithmetic, const Precision& asked) {
  if (arithmetic.single_precision && asked.input == DataType::f64) return "computes in f32";
  if (arithmetic.operands == Operands::f16) return "converts its inputs to f16";
  if (arithmetic.operands == Operands::bf16) return "converts its inputs to bf16";
  const bool narrow_input = size_of(asked.input) == 2;
  if (!narrow_input && !asked.tf32) {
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
