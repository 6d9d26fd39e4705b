// Honest products in the arithmetic of other hardware. They take no groups, compute in f32,
// and throw Unsupported for shapes that they do not cover.
#pragma once

#include "backend/backend.h"
#include "ops/conv.h"
#include "zoo/emulated_gemm.h"

namespace dnnbench::zoo {

std::unique_ptr<Runner> lowered_runner(const Product& op, const Emulation& emulation);
// Winograd on tensor cores, with its operands in TF32, or with every intermediate in f16.
std::unique_ptr<Runner> short_winograd_runner(const Conv& conv, int outputs, Operands operands);
std::unique_ptr<Runner> fft_runner(const Conv& conv);

// Row-major f32 tensors, in the order of tensors().
using Planes = std::array<float*, 3>;

// Dozens of planted faults share each emulation, so results are remembered under `identity`
// and the inputs' checksums.
std::unique_ptr<Runner> remembering_runner(const Product& op, const std::string& identity,
                                           std::function<void(const Planes&)> compute);

}  // namespace dnnbench::zoo
