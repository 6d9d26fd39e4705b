#pragma once

#include <functional>

#include "gate/options.h"
#include "report/record.h"

namespace dnnbench {

// Has suspects measured again until the gate's verdict on their times is clear, or until its
// patience ends. `measure` gets their positions in now.results, and gives each a round in a new
// worker.
void settle(const Report& old, const Report& now, const GateOptions& options,
            const std::function<void(const std::vector<std::size_t>&)>& measure);

}  // namespace dnnbench
