// Every implementation that oneDNN has of a problem, in the layouts that it prefers and in the
// problem's own.
#pragma once

#include "onednn/search.h"
#include "ops/all.h"

namespace dnnbench::onednn {

std::vector<Candidate> candidates(const dnnl::engine& engine, const Conv& conv);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Matmul& matmul);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Norm& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Pool& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Lrn& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Softmax& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Activation& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Rnn& op);
std::vector<Candidate> candidates(const dnnl::engine& engine, const Conversion& op);

}  // namespace dnnbench::onednn
