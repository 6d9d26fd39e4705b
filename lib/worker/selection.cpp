#include "worker/selection.h"

#include <algorithm>

namespace dnnbench {
bool Selection::excludes(const std::string& id) const {
  return std::ranges::any_of(excludes_,
                             [&](const std::string& pattern) { return matches(pattern, id); });
}

bool Selection::includes(const std::string& id, const Candidate& candidate) const {
  if (excludes(id)) return false;
  if (algos_.empty()) return candidate.keyword.empty();
  return std::ranges::any_of(algos_, [&](const std::string& pattern) {
    return matches(pattern, id) && pattern.find(candidate.keyword) != std::string::npos;
  });
}

bool Selection::includes_as_default(const std::string& id, const Candidate& candidate) const {
  return candidate.recommended && !excludes(id) && std::ranges::count(algos_, "default") > 0;
}

}  // namespace dnnbench
