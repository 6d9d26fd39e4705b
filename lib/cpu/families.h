// The built-in algorithms of each family.
#pragma once

#include "backend/backend.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace dnnbench::cpu {

// `sums` is a Matmul without fused steps.
std::unique_ptr<Runner> matmul_runner(const Product& sums);

std::vector<Candidate> candidates(const Conv& conv);
std::vector<Candidate> candidates(const Matmul& matmul);
std::vector<Candidate> candidates(const Attention& attention);

}  // namespace dnnbench::cpu
