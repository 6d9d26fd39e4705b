#pragma once

#include <vector>

#include "worker/entry.h"

namespace dnnbench {

// Asks a backend for its algorithms, keeps those that the settings select, and builds them.
// Each comes back pending with a runner, or with the status that says why not. Verdicts that
// the request brings along are kept.
std::vector<Entry> enlist(Backend& backend, const Operator& op, const Settings& settings,
                          const Request& request);

}  // namespace dnnbench
