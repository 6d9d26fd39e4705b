#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "check/error_model.h"

namespace dnnbench {

// Computes a product's sums once per distinct probe, for all algorithms of one problem.
class Oracle {
 public:
  // A problem past the budget is sampled, as is one whose reference would not fit on the host
  // or in `device_room` bytes.
  Oracle(const Product& op, const CheckOptions& options, std::int64_t device_room);

  std::shared_ptr<const Expectation> expect(const Probe& probe);
  void clear_if_large();

 private:
  Memory compute(const Inputs& inputs, const Expectation& shape) const;

  const Product& op_;
  bool always_f64_;
  Layout layout_;
  std::vector<std::int64_t> offsets_;
  std::map<std::string, std::shared_ptr<const Expectation>> cache_;
};

}  // namespace dnnbench
