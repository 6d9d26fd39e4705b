#pragma once

#include "onednn/primitive_runner.h"
#include "ops/conv.h"

namespace dnnbench::onednn {

// Every implementation, in oneDNN's preferred activation layout and in the problem's own.
std::vector<Candidate> conv_candidates(const dnnl::engine& engine, const Conv& conv);

}  // namespace dnnbench::onednn
