#pragma once

#include <string>

#include "backend/backend.h"
#include "report/settings.h"

namespace dnnbench {

// Applies --algo and --exclude.
class Selection {
 public:
  explicit Selection(const Settings& settings)
      : algos_(settings.algos), excludes_(settings.excludes) {}

  bool includes(const std::string& id, const Candidate& candidate) const;
  // True if `--algo default` asks for the backend's first choice, and this one may be it.
  bool includes_as_default(const std::string& id, const Candidate& candidate) const;

 private:
  bool excludes(const std::string& id) const;

  Strings algos_;
  Strings excludes_;
};

}  // namespace dnnbench
