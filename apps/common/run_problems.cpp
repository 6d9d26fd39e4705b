#include "common/run_problems.h"

#include <algorithm>

#include "exchange/user_probe.h"
#include "report/plans.h"
#include "report/text_report.h"
#include "run/interrupt.h"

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

}  // namespace

std::vector<Problem> resolve_problems(const Invocation& call, Console& console) {
  if (call.lines.empty()) {
    throw InputError("no problem given; try --conv {} or --suite resnet50, or see --help",
                     families().front().example);
  }
  Workload workload = resolve(call.lines, call.sweep);
  for (const std::string& note : workload.notes) console.note(note);
  return std::move(workload.problems);
}

ExitCode finish(const Report& report, Console& console) {
  console.print(summary_text(report, console.palette()));
  try {
    console.save(report);
  } catch (const Error& error) {
    if (exit_code(report) != kExitFinding) throw;
    console.note(error.what());  // A finding outranks it.
  }
  return exit_code(report);
}

ExitCode run_problems(const Invocation& call) {
  Console console(call);
  const std::vector<PlanEntry> saved =
      call.settings.plans.empty() ? std::vector<PlanEntry>{} : read_plans(call.settings.plans);
  Invocation asked = call;
  for (const PlanEntry& entry : call.lines.empty() ? saved : std::vector<PlanEntry>{}) {
    const Problem& problem = entry.problem;
    asked.lines.push_back({fmt::format("{},count={}{}{}", problem.op->to_string(), problem.count,
                                       problem.name.empty() ? "" : ",name=", problem.name),
                           problem.origin});
  }
  const std::vector<Problem> problems = resolve_problems(asked, console);
  // The worker reads a single problem's files before it runs anything, too.
  if (!call.settings.inputs.empty() && problems.size() > 1) {
    for (const Problem& problem : problems) read_user_probe(*problem.op, call.settings.inputs);
  }
  catch_interrupts();
  Session session(call.settings);
  std::map<std::string, SavedPlan> plans;
  if (!saved.empty()) plans = match_plans(saved, problems, session.environment());
  double total = 0;
  for (const Problem& problem : problems) {
    if (call.settings.mode != Mode::list) session.require_room_for(problem);
    total += effort(problem);
  }
  Report report{.environment = session.environment(), .settings = call.settings};
  if (!interrupted()) console.print(header_text(report.environment, call.settings));

  double done = 0;
  for (const Problem& problem : problems) {
    if (interrupted()) break;
    const std::string label = fmt::format("{}/{} {}", report.results.size() + 1, problems.size(),
                                          problem.op->to_string());
    session.on_tick([&console, label, share = done / total] { console.progress(share, label); });
    report.results.push_back(session.run(
        problem, {.plan = plans[problem.op->to_string()], .wants_plan = !call.save_plans.empty()}));
    console.print(
        result_text(report.results.back(), call.settings, console.palette(), call.verbose));
    done += effort(problem);
  }
  report.complete = !interrupted();
  if (report.complete) note_idle_patterns(report, console);
  const ExitCode code = finish(report, console);
  if (!call.save_plans.empty()) save_plans(call.save_plans, report, console);
  return code;
}

}  // namespace dnnbench
