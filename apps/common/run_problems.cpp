#include "common/run_problems.h"

#include <algorithm>

#include "exchange/user_probe.h"
#include "report/text_report.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

// Small problems are dominated by fixed costs.
double effort(const Problem& problem) { return problem.op->flops() + 1e9; }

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
  const std::vector<Problem> problems = resolve_problems(call, console);
  // The worker reads a single problem's files before it runs anything, too.
  if (!call.settings.inputs.empty() && problems.size() > 1) {
    for (const Problem& problem : problems) read_user_probe(*problem.op, call.settings.inputs);
  }
  catch_interrupts();
  Session session(call.settings);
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
    report.results.push_back(session.run(problem));
    console.print(
        result_text(report.results.back(), call.settings, console.palette(), call.verbose));
    done += effort(problem);
  }
  report.complete = !interrupted();
  if (report.complete) note_idle_patterns(report, console);
  return finish(report, console);
}

}  // namespace dnnbench
