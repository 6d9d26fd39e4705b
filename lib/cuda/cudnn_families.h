// What cuDNN has for each family: operation graphs, and calls of its legacy API.
#pragma once

#include "cuda/cudnn_engines.h"
#include "ops/all.h"

namespace dnnbench::cuda {

// These throw Unsupported if cuDNN does not accept the graph.
std::vector<EngineGraph> graphs(const CudnnContext& context, const Conv& conv);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Matmul& matmul);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Attention& attention);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Norm& op);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Pool& op);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Activation& op);
std::vector<EngineGraph> graphs(const CudnnContext& context, const Conversion& op);
inline std::vector<EngineGraph> graphs(const CudnnContext&, const Operator&) { return {}; }

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Conv& conv);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Norm& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Pool& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Lrn& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Softmax& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Activation& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Rnn& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Ctc& op);
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Conversion& op);
inline std::vector<Candidate> legacy_candidates(const CudnnContext&, const Operator&) { return {}; }

}  // namespace dnnbench::cuda
