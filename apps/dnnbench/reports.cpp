// The commands that read reports, and run nothing.
#include <filesystem>
#include <future>

#include "dnnbench/commands.h"
#include "fleet/judge.h"
#include "fleet/shards.h"
#include "gate/compare.h"
#include "gate/known_failures.h"
#include "gate/merge.h"
#include "render/text_report.h"
#include "report/json.h"

namespace dnnbench {

namespace {

// A directory stands for the report that `dnncheck qualify` writes into it.
Report gather(const Invocation& call, Console& console) {
  std::vector<std::pair<std::string, Report>> reports;
  Strings empty_directories;
  Strings hosts;
  for (const std::string& given : call.files) {
    std::error_code ignored;
    const bool is_directory = std::filesystem::is_directory(given, ignored);
    const std::string file =
        is_directory ? (std::filesystem::path(given) / "report.json").string() : given;
    try {
      reports.emplace_back(file, read_report(file));
    } catch (const InputError& error) {
      if (!is_directory || call.files.size() == 1) throw;
      // One node must not cost the fleet its report. One that is expected would be missed twice.
      console.note(error.what());
      if (std::ranges::count(call.expected_nodes,
                             std::filesystem::path(given).filename().string()) == 0)
        empty_directories.push_back("directory " + given);
      continue;
    }
    const Report& report = reports.back().second;
    if (!report.qualification) hosts.push_back(report.environment.host);
    for (const Source& source : report.sources) hosts.push_back(source.environment.host);
  }
  if (reports.empty()) throw InputError("no directory holds a report");
  Report report = merge(std::move(reports));
  if (report.qualification) {
    for (const DeviceRecord& device : report.qualification->devices) hosts.push_back(device.host);
    report.qualification->tolerance = call.tolerance.value_or(report.qualification->tolerance);
    judge_devices(*report.qualification);
  } else if (call.tolerance) {
    throw InputError("--tolerance applies to the reports of 'dnncheck qualify'");
  }
  find_absentees(report, hosts, call.expected_nodes);
  add_missing(report.missing, empty_directories);
  return report;
}

}  // namespace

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
  Report report = gather(call, console);
  if (report.qualification && !call.known_failures.empty())
    throw InputError("give --known-failures to 'dnncheck qualify', which records what they excuse");
  if (report.qualification) return finish(report, call, console);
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
