// What NVML says of a GPU. Only its queries are ever called.
#pragma once

#include <map>

#include "backend/device.h"
#include "core/text.h"

namespace dnnbench {

// What a GPU does not support is left out.
struct Telemetry {
  std::string absent;                           // Why there is nothing else.
  std::map<std::string, std::string> identity;  // uuid, serial, driver, mig.
  std::map<std::string, double> readings;       // Each name ends in its unit.
  Strings throttled;                            // What holds its clocks down.
};

inline constexpr std::string_view kPowerCap = "power cap";

Telemetry read_telemetry(const DeviceInfo& device);
// The one reading that is cheap enough to take between samples.
Strings throttling(const DeviceInfo& device);

// Keeps each reading's worst, and every reason for throttling.
void keep_worst(Telemetry& worst, const Telemetry& now);

}  // namespace dnnbench
