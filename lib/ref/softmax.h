#pragma once

#include "ref/bounded.h"

namespace dnnbench {

// One row's log-probabilities, each with its slack.
void log_softmax_row(const Roundoffs& errors, std::int64_t count, const double* x, double* logs,
                     double* slack);

}  // namespace dnnbench
