#include "common/run_problems.h"

#include <algorithm>
#include <numeric>

#include "common/resume.h"
#include "exchange/user_probe.h"
#include "fleet/shards.h"
#include "gate/compare.h"
#include "gate/known_failures.h"
#include "render/text_report.h"
#include "report/json.h"
#include "report/plans.h"
#include "run/interrupt.h"
#include "run/peaks.h"
#include "run/rounds.h"
#include "run/settle.h"

namespace dnnbench {
namespace {

// Small problems are dominated by fixed costs.
double effort(const Problem& problem) { return problem.op->flops() + 1e9; }

// The plan of each problem, by its canonical string. Throws InputError if one is missing or
// foreign.
std::map<std::string, SavedPlan> match_plans(const std::vector<PlanEntry>& saved,
                                             const std::vector<Problem>& problems,
                                             const Environment& environment) {
  std::map<std::string, const PlanEntry*> known;
  for (const PlanEntry& entry : saved) known[entry.problem.op->to_string()] = &entry;
  std::map<std::string, SavedPlan> plans;
  for (const Problem& problem : problems) {
    const auto found = known.find(problem.op->to_string());
    if (found == known.end())
      throw InputError("{} holds no plan for {}", saved.front().problem.origin,
                       problem.op->to_string());
    require_same_setting(*found->second, environment);
    plans[found->first] = found->second->plan;
  }
  return plans;
}

// A part of a run must not replace the plans of a whole one.
void save_plans(const std::string& path, const Report& report, Console& console) {
  const std::vector<PlanEntry> plans = winning_plans(report);
  if (!report.complete || plans.empty())
    return console.note(
        fmt::format("{} was not written, since {}", path,
                    report.complete ? "no problem has a winner" : "the run is incomplete"));
  write_plans(path, plans);
  console.note(fmt::format("saved plans for {} of {} in {}", plans.size(),
                           counted(std::ssize(report.results), "problem"), path));
}

void note_idle_patterns(const Report& report, Console& console) {
  for (const std::string& pattern : report.settings.algos) {
    const auto has_match = [&](const ProblemResult& result) {
      return std::ranges::any_of(
          result.algorithms, [&](const AlgorithmResult& one) { return matches(pattern, one.id); });
    };
    if (pattern != "default" && std::ranges::none_of(report.results, has_match))
      console.note(fmt::format("--algo {} matched no algorithm", quote(pattern)));
  }
}

ProblemLine line_of(const Problem& problem) {
  return {fmt::format("{},count={}{}{}", problem.op->to_string(), problem.count,
                      problem.name.empty() ? "" : ",name=", problem.name),
          problem.origin};
}

// One run of dnnbench or dnncheck, from its options to its reports.
class Run {
 public:
  explicit Run(const Invocation& call)
      : call_(call), console_(call), known_(known_failures_of(call)) {
    if (!call.settings.plans.empty()) saved_ = read_plans(call.settings.plans);
    if (!call.baseline.empty()) baseline_ = read_report(call.baseline);
    problems_ = resolve_problems(with_implied_problems(), console_);
    if (call.shard) {
      shard_ = call.shard;
      shard_->sweep = sweep_digest(problems_, call.settings);
      problems_ = take_shard(problems_, *shard_);
    }
    // The worker reads a single problem's files before it runs anything, too.
    if (!call.settings.inputs.empty() && problems_.size() > 1) {
      for (const Problem& problem : problems_) read_user_probe(*problem.op, call.settings.inputs);
    }
  }

  ExitCode run() {
    catch_interrupts();
    Session session(call_.settings);
    if (interrupted()) throw Error("the run was interrupted before it began");
    if (!saved_.empty()) plans_ = match_plans(saved_, problems_, session.environment());
    for (const Problem& problem : problems_) {
      if (call_.settings.mode != Mode::list) session.require_room_for(problem);
    }
    report_ = {.environment = session.environment(),
               .settings = call_.settings,
               .not_imported = call_.problems.refusals,
               .shards = shard_};
    if (baseline_) require_comparable(*baseline_, call_.baseline, report_, kThisRun, call_.gate);
    if (baseline_) index_results(*baseline_, call_.baseline);
    journal_ = open_journal(call_, problems_, report_, console_);
    console_.print(header_text(report_.environment, call_.settings));
    evaluate_all(session);
    top_up_rounds(session);
    if (baseline_) gate(*baseline_, session);
    session.end_worker();
    if (!call_.outputs.empty() && call_.settings.mode == Mode::bench) add_peaks(report_, console_);
    return conclude();
  }

 private:
  Invocation with_implied_problems() const {
    Invocation asked = call_;
    if (!asked.suites.empty() || !asked.problems.lines.empty()) return asked;
    for (const PlanEntry& entry : saved_) asked.problems.lines.push_back(line_of(entry.problem));
    if (!asked.problems.lines.empty() || !baseline_) return asked;
    for (const ProblemResult& result : baseline_->results)
      asked.problems.lines.push_back({line_of(result.problem).text, call_.baseline});
    return asked;
  }

  void evaluate_all(Session& session) {
    const double total =
        std::transform_reduce(problems_.begin(), problems_.end(), 0.0, std::plus{}, effort);
    double done = 0;
    for (std::size_t i = 0; i < problems_.size() && !interrupted();
         done += effort(problems_[i++])) {
      const std::string text = problems_[i].op->to_string();
      if (i == report_.results.size()) {
        const std::string label = fmt::format("{}/{} {}", i + 1, problems_.size(), text);
        session.on_tick([this, label, share = done / total] { console_.progress(share, label); });
        report_.results.push_back(session.run(
            problems_[i], {.plan = plans_[text], .wants_plan = !call_.save_plans.empty()}));
        if (journal_ && !interrupted()) journal_->add(report_.results.back());
      }
      excuse(report_.results[i], known_);
      console_.print(
          result_text(report_.results[i], call_.settings, console_.palette(), call_.verbose));
    }
  }

  void retime(Session& session, ProblemResult& result, const Strings& ids) {
    const std::vector<AlgorithmResult> retimed = session.retime(result, ids);
    if (interrupted()) return;
    add_round(result, retimed);
    excuse(result, known_);
    if (std::ranges::any_of(retimed, &AlgorithmResult::fails))
      console_.print(result_text(result, call_.settings, console_.palette(), false));
    if (!journal_) return;
    ProblemResult changed = result;
    std::erase_if(changed.algorithms, [&](const AlgorithmResult& one) {
      return std::ranges::count(retimed, one.id, &AlgorithmResult::id) == 0;
    });
    journal_->add(changed);
  }

  // Each round goes through all problems, so that those of one problem lie apart in time.
  void top_up_rounds(Session& session) {
    const int rounds = call_.settings.rounds;
    bool any = rounds > 1;
    for (int round = 2; any && round <= (kMostRoundsFactor + 1) * rounds; ++round) {
      any = false;
      session.end_worker();
      session.on_tick([this, round, rounds] {
        console_.progress(std::min(round - 1.0, rounds - 1.0) / rounds,
                          fmt::format("round {}", round));
      });
      for (ProblemResult& result : report_.results) {
        const Strings ids = interrupted() ? Strings{} : lacking_rounds(result, rounds);
        if (!ids.empty()) retime(session, result, ids);
        any |= !ids.empty();
      }
    }
  }

  void gate(const Report& baseline, Session& session) {
    session.on_tick([this] { console_.progress(0, "measuring suspects again"); });
    settle(baseline, report_, call_.gate, [&](const std::vector<std::size_t>& suspects) {
      session.end_worker();
      for (const std::size_t i : suspects)
        retime(session, report_.results[i], leading_algorithms(report_.results[i]));
    });
  }

  ExitCode conclude() {
    report_.complete = !interrupted();
    if (report_.complete && !shard_) note_idle_patterns(report_, console_);
    apply_known_failures(report_, known_);
    if (baseline_) {
      // A run's own findings fail it, whatever the baseline had.
      GateOptions options = call_.gate;
      options.fail_on.emplace_back("old-failure");
      report_.comparison = compare(*baseline_, call_.baseline, report_, kThisRun, options);
    } else {
      console_.print(rounds_text(report_, console_.palette()));
    }
    const ExitCode code = finish(report_, call_, console_);
    if (!call_.save_plans.empty()) save_plans(call_.save_plans, report_, console_);
    if (journal_ && report_.complete && console_.saved()) journal_->remove();
    if (journal_ && !report_.complete)
      console_.note("the same command with --resume goes on from here");
    return code;
  }

  static constexpr const char* kThisRun = "this run";

  const Invocation& call_;
  Console console_;
  std::vector<KnownFailure> known_;
  std::vector<PlanEntry> saved_;
  std::optional<Report> baseline_;
  std::vector<Problem> problems_;
  std::optional<Shards> shard_;
  std::map<std::string, SavedPlan> plans_;
  std::unique_ptr<Journal> journal_;
  Report report_;
};

}  // namespace

std::vector<Problem> resolve_problems(const Invocation& call, Console& console) {
  console.tell_of(call.problems);
  if (call.problems.lines.empty() && !call.suites.empty())
    throw Error("no record could be imported");
  if (call.problems.lines.empty()) {
    throw InputError("no problem given; try --conv {} or --suite resnet50, or see --help",
                     families().front().example);
  }
  Workload workload = resolve(call.problems.lines, call.sweep);
  for (const std::string& note : workload.notes) console.note(note);
  return std::move(workload.problems);
}

std::vector<KnownFailure> known_failures_of(const Invocation& call) {
  return call.known_failures.empty() ? std::vector<KnownFailure>{}
                                     : read_known_failures(call.known_failures);
}

void add_peaks(Report& report, Console& console) {
  try {
    if (!interrupted()) report.peaks = measure_peaks(report.settings, report.results);
  } catch (const Error& error) {
    console.note(fmt::format("the device's peaks are unknown: {}", error.what()));
  }
}

ExitCode finish(const Report& report, const Invocation& call, Console& console) {
  console.print(summary_text(report, console.palette(), call.verbose));
  try {
    console.save(report);
  } catch (const Error& error) {
    if (exit_code(report) != kExitFinding) throw;
    console.note(error.what());  // A finding outranks it.
  }
  return exit_code(report);
}

ExitCode run_problems(const Invocation& call) { return Run(call).run(); }

}  // namespace dnnbench
