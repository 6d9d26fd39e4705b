// Medians differ more between processes than within one, so the times that a gate compares are
// taken again in new workers.
#pragma once

#include "run/session.h"

namespace dnnbench {

// The algorithms whose times matter: the best, a close second, and the default.
Strings leading_algorithms(const ProblemResult& result);

inline constexpr int kMostRoundsFactor = 4;

// Those of them that have fewer than `rounds`, or are noisy and have fewer than that factor more.
Strings lacking_rounds(const ProblemResult& result, int rounds);

// Takes in what Session::retime() returned: a further round, or a failure.
void add_round(ProblemResult& result, const std::vector<AlgorithmResult>& retimed);

}  // namespace dnnbench
