#include "backend/telemetry.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace dnnbench {
namespace {

// NVML comes with the driver, so it is loaded by name. Each function returns 0 for success.
void* nvml() {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  return library;
}

template <class... Arguments>
bool query(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(nvml(), name));
  return function != nullptr && function(arguments...) == 0;
}

void read_identity(void* gpu, Telemetry& telemetry) {
  std::array<char, 96> text{};
  const auto size = static_cast<unsigned>(text.size() - 1);
  if (query("nvmlDeviceGetUUID", gpu, text.data(), size)) telemetry.identity["uuid"] = text.data();
  if (query("nvmlDeviceGetSerial", gpu, text.data(), size))
    telemetry.identity["serial"] = text.data();
  if (query("nvmlSystemGetDriverVersion", text.data(), size))
    telemetry.identity["driver"] = text.data();
  unsigned current = 0;
  unsigned pending = 0;
  if (query("nvmlDeviceGetMigMode", gpu, &current, &pending))
    telemetry.identity["mig"] = current != 0 ? "enabled" : "disabled";
}

void read_readings(void* gpu, Telemetry& telemetry) {
  const auto read = [&](const char* key, double scale, const char* name, auto... selectors) {
    unsigned value = 0;
    if (query(name, gpu, selectors..., &value)) telemetry.readings[key] = value * scale;
  };
  constexpr int kSmClock = 1;
  constexpr int kMemoryClock = 2;
  constexpr int kCoreSensor = 0;
  constexpr int kSinceDriverLoad = 0;
  read("sm_clock_mhz", 1, "nvmlDeviceGetClockInfo", kSmClock);
  read("max_sm_clock_mhz", 1, "nvmlDeviceGetMaxClockInfo", kSmClock);
  read("memory_clock_mhz", 1, "nvmlDeviceGetClockInfo", kMemoryClock);
  read("power_w", 1e-3, "nvmlDeviceGetPowerUsage");
  read("power_limit_w", 1e-3, "nvmlDeviceGetEnforcedPowerLimit");
  read("temperature_c", 1, "nvmlDeviceGetTemperature", kCoreSensor);
  for (const auto& [key, kind] : {std::pair{"ecc_corrected", 0}, {"ecc_uncorrected", 1}}) {
    unsigned long long count = 0;
    if (query("nvmlDeviceGetTotalEccErrors", gpu, kind, kSinceDriverLoad, &count))
      telemetry.readings[key] = static_cast<double>(count);
  }
}

// Idling, and clocks that an operator has set, are no throttling.
Strings throttle_reasons(void* gpu) {
  unsigned long long mask = 0;
  Strings reasons;
  if (!query("nvmlDeviceGetCurrentClocksEventReasons", gpu, &mask))
    query("nvmlDeviceGetCurrentClocksThrottleReasons", gpu, &mask);
  for (const auto& [bit, reason] : {std::pair{0x4U, kPowerCap},
                                    {0x8U, "hardware slowdown"},
                                    {0x20U, "heat"},
                                    {0x40U, "critical heat"},
                                    {0x80U, "power brake"}}) {
    if ((mask & bit) != 0) reasons.emplace_back(reason);
  }
  return reasons;
}

void* handle_of(const DeviceInfo& device) {
  if (device.pci_address.empty() || nvml() == nullptr) return nullptr;
  static const bool started = query("nvmlInit_v2");
  void* gpu = nullptr;
  return started && query("nvmlDeviceGetHandleByPciBusId_v2", device.pci_address.c_str(), &gpu)
             ? gpu
             : nullptr;
}

}  // namespace

Strings throttling(const DeviceInfo& device) {
  void* const gpu = handle_of(device);
  return gpu != nullptr ? throttle_reasons(gpu) : Strings{};
}

Telemetry read_telemetry(const DeviceInfo& device) {
  if (device.pci_address.empty()) return {"the device is not one that NVML knows"};
  if (nvml() == nullptr) return {"libnvidia-ml.so.1 is not installed"};
  void* const gpu = handle_of(device);
  if (gpu == nullptr) return {"NVML cannot reach the device at " + device.pci_address};
  Telemetry telemetry{.throttled = throttle_reasons(gpu)};
  read_identity(gpu, telemetry);
  read_readings(gpu, telemetry);
  return telemetry;
}

void keep_worst(Telemetry& worst, const Telemetry& now) {
  for (const auto& [key, value] : now.readings) {
    double& kept = worst.readings.try_emplace(key, value).first->second;
    kept = key.ends_with("_mhz") ? std::min(kept, value) : std::max(kept, value);
  }
  add_missing(worst.throttled, now.throttled);
}

}  // namespace dnnbench
