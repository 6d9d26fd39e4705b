#pragma once

#include <algorithm>

#include "core/text.h"

namespace dnnbench {

struct GateOptions {
  double threshold = 0.05;
  Strings fail_on;  // Words of --fail-on.
  Strings allowed;  // Words of --allow.
  bool paired = false;

  bool operator==(const GateOptions&) const = default;
  bool fails_on(std::string_view word) const { return std::ranges::count(fail_on, word) > 0; }
  bool allows(std::string_view word) const { return std::ranges::count(allowed, word) > 0; }
};

}  // namespace dnnbench
