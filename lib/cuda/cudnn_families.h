// What cuDNN has for each family: operation graphs, and calls of its legacy API.
#pragma once

#include "cuda/cudnn_engines.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace dnnbench::cuda {

// These throw Unsupported if cuDNN does not accept the graph.
std::vector<EngineGraph> graphs(const CudnnContext& context, const Conv& conv);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Matmul& matmul);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Attention& attention);

// These need a live handle.
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Conv& conv);
inline std::vector<Candidate> legacy_candidates(const CudnnContext&, const Operator&) { return {}; }

}  // namespace dnnbench::cuda
