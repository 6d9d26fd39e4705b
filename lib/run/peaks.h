// What a device reaches on a large matmul and on a large copy.
#pragma once

#include "report/record.h"

namespace dnnbench {

// The same device and libraries, with their defaults checked and timed briefly.
Settings peak_settings(const Settings& settings);
Problem peak_product(const Environment& environment, const std::string& type);
Problem peak_copy(const Environment& environment);

// In each type of the problems.
Peaks measure_peaks(const Settings& settings, const std::vector<ProblemResult>& results);

}  // namespace dnnbench
