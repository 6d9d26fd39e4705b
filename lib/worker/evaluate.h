#pragma once

#include "run/protocol.h"
#include "worker/laboratory.h"

namespace dnnbench {

// Lists, checks and times one problem's algorithms, as far as the mode asks, and reports each
// verdict as soon as it is known.
void evaluate(Laboratory& laboratory, const Operator& op, const Request& request,
              const Channel& channel);

// In GB/s, for a copy that reads and writes `traffic` bytes in all, or a gigabyte.
std::optional<double> copy_rate(Device& device, double traffic, Cache cache);

}  // namespace dnnbench
