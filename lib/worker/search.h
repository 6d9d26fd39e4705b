#pragma once

#include "worker/bench.h"

namespace dnnbench {

// Times configurations from a backend's spaces for `seconds`. The fastest few are checked and
// join `entries`, as does any that fails on the way; `report` is called for each at once.
SearchRecord search(Backend& backend, const Operator& op, const Settings& settings, double seconds,
                    Bench& bench, std::vector<Entry>& entries,
                    const std::function<void(const Entry&)>& report);

}  // namespace dnnbench
