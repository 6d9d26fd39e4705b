#include "report/record.h"

#include <algorithm>
#include <cmath>

namespace dnnbench {
namespace {

void add_to(Total& total, const ProblemResult& result) {
  const auto count = static_cast<double>(result.problem.count);
  const auto weighted = [&](const std::string& id) -> std::optional<double> {
    const AlgorithmResult* algorithm = result.find(id);
    if (algorithm == nullptr || !algorithm->time) return std::nullopt;
    return count * algorithm->time->estimate.median;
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
  return std::ranges::any_of(
      algorithms, [](const AlgorithmResult& one) { return is_finding(one.verdict.status); });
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
    auto sum = std::ranges::find(sums, result.problem.variant, &Total::variant);
    if (sum == sums.end()) sum = sums.insert(sum, {.variant = result.problem.variant});
    add_to(*sum, result);
    add_to(all, result);
  }
  if (all.problems == 0) return {};
  if (sums.size() == 1) sums.clear();
  sums.push_back(all);
  return sums;
}

bool has_answer(const ProblemResult& result, Mode mode) {
  return result.error.empty() && result.any(mode == Mode::list ? Status::unchecked : Status::pass);
}

ExitCode exit_code(const Report& report) {
  if (std::ranges::any_of(report.results, &ProblemResult::has_finding)) return kExitFinding;
  const bool answered = std::ranges::all_of(report.results, [&](const ProblemResult& result) {
    return has_answer(result, report.settings.mode);
  });
  return report.complete && answered && !report.results.empty() ? kExitPassed : kExitNoVerdict;
}

}  // namespace dnnbench
