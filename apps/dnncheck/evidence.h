#pragma once

#include <filesystem>

#include "dnncheck/trial.h"

namespace dnnbench {

// Writes a minimal reproducer, with its tensors, for each way in which an algorithm has failed, and
// points the trials' records at them. Returns the results of those problems.
std::vector<ProblemResult> write_evidence(const std::filesystem::path& directory,
                                          const Settings& settings, std::vector<Trial>& trials);

}  // namespace dnnbench
