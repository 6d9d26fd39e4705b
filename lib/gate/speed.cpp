#include "gate/speed.h"

#include <cmath>

#include "gate/slowdown.h"

namespace dnnbench {
namespace {

// The chance that noise fails any comparison of a whole run.
constexpr double kFalseFailures = 0.01;
// The chance that one slowdown of twice the threshold passes.
constexpr double kFalsePass = 0.05;

class Rule {
 public:
  Rule(const Slowdown& slowdown, double threshold, std::int64_t comparisons)
      : slowdown_(slowdown),
        limit_(std::log1p(threshold)),
        chance_(kFalseFailures / static_cast<double>(comparisons)) {}

  // Each takes the part of the estimate that is the machine's.
  bool is_slower(double machine) const { return stands_out(slowdown_.estimate - machine); }
  bool is_faster(double machine) const { return stands_out(machine - slowdown_.estimate); }
  bool is_no_slower(double machine) const {
    const double own = slowdown_.estimate - machine;
    return own <= limit_ && own + slowdown_.margin(kFalsePass) <= 2 * limit_;
  }

  // True if the estimate lies clearly on its side of the threshold.
  bool is_clear(Effect effect) const {
    if (effect == Effect::inconclusive) return false;
    if (effect == Effect::fails)
      return slowdown_.estimate - slowdown_.most_machine - slowdown_.margin(0.01) > limit_;
    return slowdown_.estimate - slowdown_.least_machine + slowdown_.margin(0.05) <= limit_;
  }

 private:
  bool stands_out(double change) const {
    return change > limit_ && change > slowdown_.margin(chance_);
  }

  const Slowdown& slowdown_;
  double limit_;
  double chance_;
};

std::string percent(double logarithm) {
  return fmt::format("{:.0f}%", 100 * std::abs(std::expm1(logarithm)));
}

void explain_regression(Change& change, const ProblemResult& now, const std::string& role,
                        const std::string& old_id) {
  change.kind = "slower kernel";
  if (old_id == change.algorithm) return;
  const bool still_runs = now.time_of(old_id) != nullptr;
  // A former best that still runs and is no longer best has itself become slower.
  if (role == "default") change.kind = "changed heuristic";
  if (role != "default" && !still_runs) change.kind = "lost its best algorithm";
  change.detail = fmt::format(
      "it was {}{}", old_id,
      still_runs ? ", which now takes " + format_duration(now.time_of(old_id)->estimate.median)
                 : "");
}

void explain_doubt(Change& change, const Rule& rule, const Slowdown& slowdown, double threshold) {
  const double notable = std::log1p(threshold) / 2;
  const char* const yardstick = slowdown.alike ? "fixed arithmetic" : "synchronising its threads";
  if (std::min(slowdown.old_rounds, slowdown.new_rounds) < 3) {
    change.kind = "too few rounds";
    change.detail = "one or two processes prove little; see --rounds";
  } else if (slowdown.most_machine > notable && slowdown.estimate > notable) {
    change.kind = "slower machine";
    change.detail = fmt::format("{} took {} longer too", yardstick, percent(slowdown.most_machine));
  } else if (-slowdown.least_machine > notable && rule.is_no_slower(0)) {
    change.kind = "faster machine";
    change.detail = fmt::format("{} took {} less, which could hide a slowdown", yardstick,
                                percent(slowdown.least_machine));
  } else {
    change.kind = "noise";
  }
}

Change judge_against(const ProblemResult& old, const std::string& old_id, const ProblemResult& now,
                     const std::string& role, const GateOptions& options,
                     std::int64_t comparisons) {
  const AlgorithmResult& algorithm = *now.find(role == "default" ? now.default_choice : now.best);
  const Slowdown slowdown = (options.paired ? paired_slowdown : unpaired_slowdown)(
      *old.time_of(old_id), *now.time_of(algorithm.id));
  const Rule rule(slowdown, options.threshold, comparisons);
  Change change{.kind = "same", .algorithm = algorithm.id, .rerun = algorithm.rerun};
  if (rule.is_slower(slowdown.most_machine)) {
    change.effect = Effect::fails;
    explain_regression(change, now, role, old_id);
  } else if (!rule.is_no_slower(slowdown.least_machine)) {
    change.effect = Effect::inconclusive;
    explain_doubt(change, rule, slowdown, options.threshold);
  } else if (slowdown.alike && rule.is_faster(slowdown.least_machine)) {
    change.effect = Effect::improves;
    change.kind = "faster";
  }
  if (change.detail.empty() && old_id != algorithm.id) change.detail = "it was " + old_id;
  const double margin = slowdown.margin(0.05);
  const double machine = slowdown.most_machine > 0 ? slowdown.most_machine : slowdown.least_machine;
  change.time = {role,
                 old_id,
                 slowdown.old_us,
                 slowdown.new_us,
                 std::exp(slowdown.estimate),
                 std::exp(slowdown.estimate - margin),
                 std::exp(slowdown.estimate + margin),
                 machine != 0 ? std::optional(std::exp(machine)) : std::nullopt,
                 slowdown.old_rounds,
                 slowdown.new_rounds,
                 rule.is_clear(change.effect),
                 slowdown.alike};
  return change;
}

// Time lost to a known failure is part of that failure, but what is left must keep its own speed.
Change judge(const ProblemResult& old, const ProblemResult& now, const std::string& role,
             const GateOptions& options, std::int64_t comparisons) {
  const auto is_excused = [&](const std::string& id) {
    const AlgorithmResult* const algorithm = now.find(id);
    return algorithm != nullptr && !algorithm->known_failure.empty();
  };
  const std::string& old_id = role == "default" ? old.default_choice : old.best;
  Change change = judge_against(old, old_id, now, role, options, comparisons);
  if (!is_excused(old_id)) return change;
  const auto heir = std::ranges::find_if(old.algorithms, [&](const AlgorithmResult& one) {
    return one.time && (role == "default" ? one.id == now.default_choice : !is_excused(one.id));
  });
  if (heir != old.algorithms.end()) {
    Change own = judge_against(old, heir->id, now, role, options, comparisons);
    if (own.effect == Effect::fails) return own;
  }
  change.effect = std::max(change.effect, Effect::note);
  if (change.time) change.time->settled = true;
  return change;
}

}  // namespace

std::vector<Change> speed_changes(const ProblemResult& old, const ProblemResult& now,
                                  const GateOptions& options, std::int64_t comparisons) {
  const bool both = old.best == old.default_choice && now.best == now.default_choice;
  std::vector<Change> changes;
  if (!old.best.empty() && !now.best.empty())
    changes.push_back(judge(old, now, both ? "best and default" : "best", options, comparisons));
  if (!both && old.time_of(old.default_choice) != nullptr &&
      now.time_of(now.default_choice) != nullptr)
    changes.push_back(judge(old, now, "default", options, comparisons));
  return changes;
}

}  // namespace dnnbench
