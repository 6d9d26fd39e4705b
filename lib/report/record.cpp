#include "report/record.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dnnbench {
namespace {

void add_to(Total& total, const ProblemResult& result) {
  const auto count = static_cast<double>(result.problem.count);
  const auto weighted = [&](const std::string& id) -> std::optional<double> {
    const Timing* const time = result.time_of(id);
    return time != nullptr ? std::optional(count * time->estimate.median) : std::nullopt;
  };
  const auto accumulate = [&](std::optional<double>& sum, const std::string& id) {
    const std::optional<double> part = weighted(id);
    sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
  };
  const std::optional<double> best = weighted(result.best);
  ++(best ? total.problems : total.left_out);
  if (!best) return;
  total.flops += count * result.problem.op->flops();
  total.best_us += *best;
  accumulate(total.default_us, result.default_choice);
  accumulate(total.best_no_workspace_us, result.best_no_workspace);
}

ExitCode gravest_of(const std::vector<Change>& changes) {
  if (std::ranges::count(changes, Effect::fails, &Change::effect) > 0) return kExitFinding;
  return std::ranges::count(changes, Effect::inconclusive, &Change::effect) > 0 ? kExitNoVerdict
                                                                                : kExitPassed;
}

}  // namespace

const AlgorithmResult* ProblemResult::find(const std::string& id) const {
  const auto found = std::ranges::find(algorithms, id, &AlgorithmResult::id);
  return found == algorithms.end() ? nullptr : &*found;
}

bool ProblemResult::any(Status status) const {
  return std::ranges::any_of(
      algorithms, [&](const AlgorithmResult& one) { return one.verdict.status == status; });
}

bool ProblemResult::has_finding() const {
  return std::ranges::any_of(algorithms, &AlgorithmResult::fails);
}

const Timing* ProblemResult::time_of(const std::string& id) const {
  const AlgorithmResult* const algorithm = find(id);
  return algorithm != nullptr && algorithm->time ? &*algorithm->time : nullptr;
}

void Timing::add_rounds(const Timing& other) {
  rounds.insert(rounds.end(), other.rounds.begin(), other.rounds.end());
  add_missing(throttled, other.throttled);
  std::vector<double> medians;
  medians.reserve(rounds.size());
  for (const Round& round : rounds) medians.push_back(estimate_median(round.samples_us).median);
  // At 90%, one disturbed round among eight stays outside the interval.
  const double before = std::exchange(estimate, estimate_median(medians, 1.645)).median;
  for (std::optional<double>* rate : {&gb_per_s, &share_of_copy}) {
    if (*rate) **rate *= before / estimate.median;
  }
  if (kernel_us) *kernel_us *= estimate.median / before;
}

std::int64_t ReportChanges::count(Effect effect) const {
  return std::ranges::count(changes, effect, &Change::effect);
}

void rank(ProblemResult& result) {
  for (AlgorithmResult& algorithm : result.algorithms) {
    if (algorithm.verdict.status != Status::pass) algorithm.time.reset();
  }
  std::ranges::stable_sort(result.algorithms, {}, [](const AlgorithmResult& algorithm) {
    return std::pair(algorithm.verdict.status,
                     algorithm.time ? algorithm.time->estimate.median : HUGE_VAL);
  });
  result.best.clear();
  result.best_no_workspace.clear();
  MedianEstimate fastest;
  for (AlgorithmResult& algorithm : result.algorithms) {
    if (!algorithm.time) continue;
    if (result.best.empty()) {
      result.best = algorithm.id;
      fastest = algorithm.time->estimate;
      algorithm.time->tied_with_best = false;
    } else {
      algorithm.time->tied_with_best = is_tie(fastest, algorithm.time->estimate);
    }
    if (result.best_no_workspace.empty() && algorithm.workspace_bytes == 0)
      result.best_no_workspace = algorithm.id;
  }
}

std::vector<Total> totals(const Report& report) {
  std::vector<Total> sums;
  Total all{.variant = "all"};
  for (const ProblemResult& result : report.results) {
    const std::string variant(trim(result.source + " " + result.problem.variant));
    auto sum = std::ranges::find(sums, variant, &Total::variant);
    if (sum == sums.end()) sum = sums.insert(sum, {.variant = variant});
    add_to(*sum, result);
    add_to(all, result);
  }
  if (all.problems == 0) return {};
  if (sums.size() == 1) sums.clear();
  sums.push_back(all);
  return sums;
}

bool has_answer(const ProblemResult& result, Mode mode) {
  const auto is_known = [](const AlgorithmResult& one) { return !one.known_failure.empty(); };
  return result.error.empty() &&
         (result.any(mode == Mode::list ? Status::unchecked : Status::pass) ||
          std::ranges::any_of(result.algorithms, is_known));
}

ExitCode exit_code(const Report& report) {
  if (!report.missing.empty()) return kExitFinding;
  if (report.comparison) return gravest_of(report.comparison->changes);
  if (report.qualification) {
    const ExitCode code = gravest_of(report.qualification->changes);
    const bool whole =
        report.complete && report.not_imported.empty() && !report.qualification->devices.empty();
    return code == kExitPassed && !whole ? kExitNoVerdict : code;
  }
  if (std::ranges::any_of(report.results, &ProblemResult::has_finding)) return kExitFinding;
  const bool answered = std::ranges::all_of(report.results, [&](const ProblemResult& result) {
    return has_answer(result, report.settings.mode);
  });
  const bool whole =
      report.complete && report.not_imported.empty() && (!report.results.empty() || report.shards);
  return whole && answered ? kExitPassed : kExitNoVerdict;
}

}  // namespace dnnbench
