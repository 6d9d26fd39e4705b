#pragma once

#include "backend/device.h"
#include "check/exam.h"
#include "check/verdict.h"

namespace dnnbench {

// Reads a failed output back to find its worst element and where its errors lie.
Mismatch locate_errors(Device& device, Region output, const TensorSpec& spec,
                       const Expectation& expectation, const Tolerance& tolerance,
                       const Tally& tally);

std::string describe(const Mismatch& mismatch);

}  // namespace dnnbench
