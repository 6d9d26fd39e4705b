// What a device must reach: a profile's bounds, or the figures of a known-good report.
#pragma once

#include "report/qualification.h"

namespace dnnbench {

class Limits {
 public:
  // docs/qualify.md has both formats. Throws InputError.
  explicit Limits(std::string path);

  // Adds each breach to the device's own reasons.
  void apply(DeviceRecord& device, double tolerance) const;

 private:
  struct Bound {
    std::string figure;
    bool at_least;
    double value;
  };

  void apply_known_good(DeviceRecord& device, double tolerance) const;
  void apply_bound(const Bound& bound, DeviceRecord& device) const;

  std::string path_;
  std::vector<Bound> bounds_;
  std::vector<DeviceRecord> good_;
};

}  // namespace dnnbench
