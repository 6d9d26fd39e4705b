#include "run/rounds.h"

#include <algorithm>
#include <cmath>
#include <set>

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

Peaks measure_peaks(Settings settings, const std::vector<ProblemResult>& results) {
  settings = {.backends = settings.backends,
              .library_path = settings.library_path,
              .device = settings.device,
              .threads = settings.threads,
              .algos = {"default"},
              .timeout_seconds = settings.timeout_seconds,
              .check = {.repeat = 1, .reference_gflop = 2},
              .race = {0.01}};
  Session session(settings);
  const Environment& environment = session.environment();
  const bool on_host = environment.devices.front().is_host;
  // Enough work to occupy the device, in some milliseconds.
  const std::int64_t size =
      on_host ? 256 * std::llround(2.5 * std::cbrt(environment.threads)) : 4096;
  Peaks peaks{.copy_gb_per_s = session.copy_rate(
                  parse_problem(fmt::format("transform c{}", on_host ? 16 << 20 : 64 << 20)))};
  std::set<std::string> types;
  for (const ProblemResult& result : results) {
    if (!result.best.empty() && !result.problem.op->is_memory_bound())
      types.insert(peak_type(result.problem.op->types));
  }
  for (const std::string& type : types) {
    // GPUs run 8-bit products fast only in this form.
    std::string output = type.starts_with("f8") ? ",tb,out=bf16" : "";
    if (type == "i8") output = ",tb,out=i32";
    const ProblemResult result =
        session.run(parse_problem(fmt::format("matmul m{0}n{0}k{0},{1}{2}", size, type, output)));
    if (const Timing* time = result.time_of(result.best))
      peaks.gflop_per_s[type] = result.problem.op->flops() / time->estimate.median / 1e3;
  }
  return peaks;
}

}  // namespace dnnbench
