#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "check/error_model.h"
#include "check/options.h"
#include "core/host_memory.h"

namespace dnnbench {

// What the output should hold for one probe, on the host.
struct Expectation {
  std::vector<std::int64_t> offsets;  // If not empty, only these elements are known.
  std::int64_t count = 0;
  DataType type = DataType::f64;
  Memory values;      // In storage order with NaN in gaps, or one per offset.
  Memory magnitudes;  // For a user's data: the sums of |terms|, in f64 and in the same order.
  Magnitudes summary;

  bool sampled() const { return !offsets.empty(); }
};

// Computes each distinct probe's reference once, for all algorithms of one problem.
class Oracle {
 public:
  // A problem past the budget is sampled, as is one whose reference would not fit on the host
  // or in `device_room` bytes.
  Oracle(const Operator& op, const CheckOptions& options, std::int64_t device_room);

  std::shared_ptr<const Expectation> expect(const Probe& probe);

 private:
  Memory compute(const Inputs& inputs, const Expectation& shape) const;

  const Operator& op_;
  Layout layout_;
  std::vector<std::int64_t> offsets_;
  std::map<std::string, std::shared_ptr<const Expectation>> cache_;
};

}  // namespace dnnbench
