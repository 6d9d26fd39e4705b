#pragma once

#include "report/record.h"

namespace dnnbench {

bool fails_alike(const ProblemResult& result, const AlgorithmResult& fault);

// Takes the first simpler problem that fails in the same way, until none does or time is up.
ProblemResult shrink(const Settings& settings, ProblemResult failing, const AlgorithmResult& fault,
                     std::int64_t deadline_ns);

}  // namespace dnnbench
