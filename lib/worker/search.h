#pragma once

#include "worker/bench.h"

namespace dnnbench {

// Times configurations from a backend's spaces until `record` has reached `seconds`. The fastest
// are checked and join `entries`, as does any that fails on the way. Each is sent at once, with the
// record, so that a crash loses little.
void search(Backend& backend, const Operator& op, Bench& bench, std::vector<Entry>& entries,
            SearchRecord& record, double seconds, const Channel& channel);

}  // namespace dnnbench
