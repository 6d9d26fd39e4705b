// What cuDNN's two convolution APIs share.
#pragma once

#include "cuda/cudnn_families.h"

namespace dnnbench::cuda {

// The legacy API has no 1-D convolution, and frameworks add a height for the graph API too. Throws
// Unsupported for a layout that cuDNN lacks.
Conv as_cudnn_takes_it(Conv conv);

// Adds the arithmetic that cuDNN's notes and names leave out.
void complete_declaration(Candidate& candidate, const Conv& conv);

// True if the filter and the bias may go through cudnnReorderFilterAndBias(), untimed.
bool may_reorder(const Conv& conv);

// Makes the candidate's runners get their filter and bias in that order.
void feed_reordered(Candidate& candidate, const CudnnContext& context, const Conv& conv);

inline constexpr std::string_view kReorderedPrefix = "reordered:";

}  // namespace dnnbench::cuda
