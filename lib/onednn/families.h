// Every implementation that oneDNN has of a problem, in the layouts that it prefers and in the
// problem's own.
#pragma once

#include "onednn/search.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace dnnbench::onednn {

std::vector<Candidate> candidates(const dnnl::engine& engine, const Conv& conv);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Matmul& matmul);

}  // namespace dnnbench::onednn
