// Gives each device its verdict, from its own record and from those of its peers.
#pragma once

#include "report/qualification.h"

namespace dnnbench {

inline constexpr double kDefaultTolerance = 0.08;

void judge_devices(Qualification& qualification);

// The upper one of an even number, so that of two devices the faster is the measure.
double upper_median(std::vector<double> values);
// Equal for devices whose deterministic algorithms must give the same bits.
std::string twin_key(const DeviceRecord& device);

}  // namespace dnnbench
