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

// Times a large matmul in each type of the problems, and a large copy.
Peaks measure_peaks(Settings settings, const std::vector<ProblemResult>& results);

}  // namespace dnnbench
