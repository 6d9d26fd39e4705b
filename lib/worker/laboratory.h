#pragma once

#include <map>
#include <memory>
#include <vector>

#include "check/stage.h"
#include "report/record.h"

namespace dnnbench {

// What a worker keeps from problem to problem: its backends, and a stage on each device.
class Laboratory {
 public:
  explicit Laboratory(const Settings& settings);

  const Settings& settings() const { return settings_; }
  const std::vector<std::unique_ptr<Backend>>& backends() const { return backends_; }
  Environment environment() const;
  // The least memory that any accelerator had free at the start.
  std::int64_t device_room() const { return device_room_; }
  Stage& stage(Device& device) { return stages_.try_emplace(&device, device).first->second; }

 private:
  Settings settings_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::map<Device*, Stage> stages_;
  std::int64_t device_room_ = kLargestSize;
};

}  // namespace dnnbench
