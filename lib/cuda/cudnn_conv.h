#pragma once

#include "cuda/cudnn_engines.h"
#include "ops/conv.h"

namespace dnnbench::cuda {

// The graph engines and, on a live handle, the legacy algorithms.
std::vector<Candidate> cudnn_candidates(const CudnnContext& context, const Conv& conv);

// Each legacy algorithm crossed with each math type. `conv` must be 2-D or 3-D.
std::vector<Candidate> legacy_candidates(cudnnHandle_t handle, const Conv& conv);

}  // namespace dnnbench::cuda
