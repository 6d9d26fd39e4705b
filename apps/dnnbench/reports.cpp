// The commands that read reports, and run nothing.
#include <future>

#include "dnnbench/commands.h"
#include "gate/compare.h"
#include "gate/known_failures.h"
#include "gate/merge.h"
#include "render/text_report.h"
#include "report/json.h"

namespace dnnbench {

ExitCode run_compare(const Invocation& call) {
  if (call.files.size() != 2)
    throw InputError("compare takes two reports, OLD and NEW, but got {}", call.files.size());
  Console console(call);
  std::future<Report> reading = std::async(std::launch::async, read_report, call.files[1]);
  const Report old = read_report(call.files[0]);
  Report now = reading.get();
  if (!call.known_failures.empty()) apply_known_failures(now, known_failures_of(call));
  now.comparison = compare(old, call.files[0], now, call.files[1], call.gate);
  console.print(header_text(now.environment, now.settings));
  return finish(now, call, console);
}

ExitCode run_report(const Invocation& call) {
  if (call.files.empty()) throw InputError("report takes one or more files that --json wrote");
  Console console(call);
  std::vector<std::pair<std::string, Report>> reports;
  for (const std::string& file : call.files) reports.emplace_back(file, read_report(file));
  Report report = merge(std::move(reports));
  if (report.comparison && !call.known_failures.empty())
    throw InputError("{} holds a finished comparison; give --known-failures to compare",
                     call.files.front());
  if (!call.known_failures.empty() || call.files.size() > 1)
    apply_known_failures(
        report, call.known_failures.empty() ? report.known_failures : known_failures_of(call));
  if (report.sources.empty()) console.print(header_text(report.environment, report.settings));
  for (const Source& source : report.sources)
    console.print(source.label + ": " + header_text(source.environment, source.settings));
  for (const ProblemResult& result : report.results) {
    if (!call.outputs.empty() || report.comparison) break;
    const auto source = std::ranges::find(report.sources, result.source, &Source::label);
    console.print(result_text(result,
                              source != report.sources.end() ? source->settings : report.settings,
                              console.palette(), call.verbose));
  }
  return finish(report, call, console);
}

}  // namespace dnnbench
