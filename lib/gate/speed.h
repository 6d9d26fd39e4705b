// The gate's verdict on times.
#pragma once

#include "gate/options.h"
#include "report/record.h"

namespace dnnbench {

// Compares the best times and the defaults'. The run makes `comparisons` of these in all.
std::vector<Change> speed_changes(const ProblemResult& old, const ProblemResult& now,
                                  const GateOptions& options, std::int64_t comparisons);

}  // namespace dnnbench
