#include "run/rounds.h"

#include <algorithm>

#include "gate/slowdown.h"

namespace dnnbench {

Strings leading_algorithms(const ProblemResult& result) {
  constexpr double kClose = 1.05;
  Strings ids;
  for (const AlgorithmResult& algorithm : result.algorithms) {
    if (!algorithm.time) continue;
    const bool close = ids.size() < 2 && algorithm.time->estimate.median <=
                                             kClose * result.time_of(result.best)->estimate.median;
    if (close || algorithm.id == result.default_choice) ids.push_back(algorithm.id);
  }
  return ids;
}

Strings lacking_rounds(const ProblemResult& result, int rounds) {
  Strings ids = leading_algorithms(result);
  constexpr double kWantedError = 0.01;
  const auto lacks = [&](const std::string& id) {
    const Timing* const time = result.time_of(id);
    if (time == nullptr) return false;
    const std::int64_t count = std::ssize(time->rounds);
    return count < rounds || (rounds > 2 && count < std::int64_t{kMostRoundsFactor} * rounds &&
                              standard_error(*time) > kWantedError);
  };
  // A second place alone is not worth another worker.
  if (!result.error.empty() || (!lacks(result.best) && !lacks(result.default_choice))) return {};
  std::erase_if(ids, std::not_fn(lacks));
  return ids;
}

void add_round(ProblemResult& result, const std::vector<AlgorithmResult>& retimed) {
  for (const AlgorithmResult& later : retimed) {
    const auto known = std::ranges::find(result.algorithms, later.id, &AlgorithmResult::id);
    if (is_finding(later.verdict.status)) {
      AlgorithmResult& failed = known == result.algorithms.end()
                                    ? result.algorithms.emplace_back(later)
                                    : * known = later;
      failed.verdict.reason.insert(0, "in a later worker, ");
    } else if (known != result.algorithms.end()) {
      std::optional<Timing>& time = known->time;
      if (const std::optional<Timing>& more = later.time; time && more) time->add_rounds(*more);
    }
  }
  rank(result);
}

}  // namespace dnnbench
