#pragma once

#include "worker/bench.h"

namespace dnnbench {

// Launches a passing, deterministic entry for this long, and hashes every output. The record so far
// goes to the supervisor every half second, and at each change.
void soak(Bench& bench, Entry& entry, const Operator& op, double seconds, const Channel& channel);

}  // namespace dnnbench
