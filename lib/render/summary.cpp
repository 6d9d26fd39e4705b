#include "render/summary.h"

#include "gate/compare.h"
#include "report/codec.h"

namespace dnnbench {
namespace {

std::string comparison_counts(const ReportChanges& comparison) {
  Strings parts;
  const auto add = [&](std::int64_t count, const std::string& text) {
    if (count > 0) parts.push_back(text);
  };
  const auto count = [&](Effect effect) { return comparison.count(effect); };
  const std::int64_t old = std::ranges::count_if(comparison.changes, [](const Change& change) {
    return change.effect == Effect::fails && change.kind.starts_with("still ");
  });
  const std::int64_t regressions = count(Effect::fails) - old;
  parts.push_back(regressions > 0 ? counted(regressions, "regression") : "no regression");
  add(old, counted(old, "old failure"));
  add(count(Effect::inconclusive), fmt::format("{} inconclusive", count(Effect::inconclusive)));
  add(count(Effect::improves), counted(count(Effect::improves), "improvement"));
  add(count(Effect::same), fmt::format("{} within {:g}%", counted(count(Effect::same), "time"),
                                       100 * comparison.threshold));
  add(count(Effect::note), counted(count(Effect::note), "note"));
  return join(parts, ", ");
}

std::vector<Change> own_troubles(const Report& report) {
  std::vector<Change> all;
  for (const ProblemResult& result : report.results) {
    const auto add = [&](Effect effect, std::string kind, std::string detail,
                         const AlgorithmResult& algorithm) {
      all.push_back({effect,
                     std::move(kind),
                     result.problem.op->to_string(),
                     std::string(trim(result.problem.name + " " + result.source)),
                     algorithm.id,
                     std::move(detail),
                     {},
                     algorithm.rerun});
    };
    for (const AlgorithmResult& algorithm : result.algorithms) {
      const std::string status(name(algorithm.verdict.status));
      if (algorithm.fails()) add(Effect::fails, status, algorithm.verdict.reason, algorithm);
      if (!algorithm.known_failure.empty())
        add(Effect::note, "known failure", status + ": " + algorithm.known_failure, algorithm);
    }
    if (!has_answer(result, report.settings.mode))
      add(Effect::inconclusive, "no verdict",
          result.error.empty() ? "no algorithm passed" : result.error, {});
  }
  if (report.results.empty() && !report.shards)
    all.push_back(
        {.effect = Effect::inconclusive, .kind = "no verdict", .detail = "it holds no problem"});
  return all;
}

}  // namespace

std::string printable(std::string_view given) {
  std::string text(given);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  const bool ascii = std::ranges::none_of(text, [](unsigned char letter) { return letter > 0x7f; });
  return ascii ? text : from_json_text<std::string>(json_of(text));
}

std::string setting_text(const Environment& environment, const Settings& settings) {
  return fmt::format("Backend{} {} on {}; {}{}", environment.backends.size() > 1 ? "s" : "",
                     join(environment.backends, ", "),
                     settings.target.empty()
                         ? devices_text(environment)
                         : fmt::format("the target {}, without a device", settings.target),
                     libraries_text(environment),
                     settings.mode == Mode::bench ? "; " + timing_text(settings) : "");
}

std::string_view outcome_word(ExitCode code) {
  if (code == kExitPassed) return "PASSED";
  return code == kExitFinding ? "FAILED" : "NO VERDICT";
}

std::string_view outcome_word(const Report& report) {
  const ExitCode code = exit_code(report);
  return code == kExitPassed && report.settings.mode == Mode::list ? "LISTED" : outcome_word(code);
}

std::string verdict_text(const Report& report) {
  std::string gaps;
  if (!report.missing.empty())
    gaps += fmt::format("; {} missing", counted(std::ssize(report.missing), "report"));
  if (!report.not_imported.empty()) gaps += "; some records were not imported";
  if (!report.complete) gaps += "; the run is incomplete";
  if (report.qualification) return device_counts(*report.qualification) + gaps;
  const bool listing = report.settings.mode == Mode::list;
  std::array<std::int64_t, kStatusNames.size()> counts{};
  std::int64_t known = 0;
  std::int64_t unanswered = 0;
  for (const ProblemResult& result : report.results) {
    for (const AlgorithmResult& algorithm : result.algorithms)
      ++(algorithm.known_failure.empty()
             ? counts.at(static_cast<std::size_t>(algorithm.verdict.status))
             : known);
    unanswered += has_answer(result, report.settings.mode) ? 0 : 1;
  }
  Strings parts;
  for (std::size_t status = 0; status < counts.size(); ++status) {
    const bool usable = listing && static_cast<Status>(status) == Status::unchecked;
    if (counts[status] > 0)
      parts.push_back(
          fmt::format("{} {}", counts[status], usable ? "usable" : kStatusNames[status]));
  }
  if (known > 0) parts.push_back(counted(known, "known failure"));
  std::string line = counted(std::ssize(report.results), "problem");
  if (const auto& shards = report.shards)
    line += fmt::format(" in {} of {}", shards->held.size(), counted(shards->count, "shard"));
  if (report.comparison) line += "; " + comparison_counts(*report.comparison);
  if (!parts.empty()) line += "; algorithms: " + join(parts, ", ");
  if (unanswered > 0)
    line += fmt::format("; {} without {}", counted(unanswered, "problem"),
                        listing ? "a usable algorithm" : "a complete pass");
  return line + gaps;
}

std::vector<Change> attention_list(const Report& report) {
  std::vector<Change> all;
  if (report.comparison) {
    all = report.comparison->changes;
  } else {
    all = report.qualification ? report.qualification->changes : own_troubles(report);
    if (!report.complete)
      all.push_back({.effect = Effect::inconclusive,
                     .kind = "incomplete report",
                     .detail = "the run did not finish"});
    for (const std::string& record : report.not_imported)
      all.push_back({.effect = Effect::inconclusive, .kind = "not imported", .detail = record});
  }
  for (const std::string& absent : report.missing)
    all.push_back({.effect = Effect::fails, .kind = "never reported", .detail = absent});
  for (const KnownFailure& entry : report.known_failures) {
    if (!entry.is_stale()) continue;
    const bool fixed = entry.passed > 0;
    all.push_back({Effect::note, fixed ? "no longer fails" : "excuses nothing", entry.problem, "",
                   entry.algorithm,
                   fmt::format("{} {}: {}", entry.origin, fixed ? "can go" : "met no such failure",
                               entry.reason)});
  }
  std::ranges::stable_sort(all, {}, &Change::effect);
  return all;
}

Strings baseline_lines(const Report& report) {
  if (!report.comparison) return {};
  const Source& baseline = report.comparison->baseline;
  Strings lines{"Baseline: " + baseline.label};
  for (const std::string& remark : report.comparison->remarks) lines.push_back("Other " + remark);
  for (const std::string& file : baseline.environment.loaded) lines.push_back("A loaded " + file);
  for (const std::string& file : report.environment.loaded) lines.push_back("B loaded " + file);
  return lines;
}

Strings setting_lines(const Report& report) {
  if (report.qualification) return qualification_lines(*report.qualification);
  const auto line = [](const Environment& environment, const Settings& settings) {
    return fmt::format("{}; host {}", setting_text(environment, settings), environment.host);
  };
  Strings lines = baseline_lines(report);
  if (report.sources.empty())
    lines.insert(lines.begin(), line(report.environment, report.settings));
  for (const Source& source : report.sources)
    lines.push_back(source.label + ": " + line(source.environment, source.settings));
  return lines;
}

std::string ratio_text(const TimeChange& time) {
  return fmt::format("{:+.1f}% ({:+.1f} to {:+.1f})", 100 * (time.ratio - 1), 100 * (time.low - 1),
                     100 * (time.high - 1));
}

std::string detail_text(const Change& change) {
  if (!change.time) return change.detail;
  return fmt::format("{}: {} to {}, {}{}{}", change.time->role,
                     format_duration(change.time->old_us), format_duration(change.time->new_us),
                     ratio_text(*change.time), change.detail.empty() ? "" : "; ", change.detail);
}

std::string problem_label(const std::string& problem, const std::string& name) {
  return name.empty() || problem.empty() ? problem + name : problem + "  " + name;
}

double allowance_used(const CheckRecord& check, double ProbeRecord::* share) {
  double most = 0;
  for (const ProbeRecord& probe : check.probes) most = std::max(most, probe.*share);
  // An exact probe has no allowance, and NaN no size.
  return share == &ProbeRecord::used && check.mismatch && most < 1 ? HUGE_VAL : most;
}

}  // namespace dnnbench
