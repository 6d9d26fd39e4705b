// The gate: what has changed from one report to another, and whether that fails.
#pragma once

#include "gate/options.h"
#include "report/record.h"

namespace dnnbench {

// Throws InputError unless times and verdicts of the two can be compared, or the options say to.
// Returns how they differ otherwise.
Strings require_comparable(const Report& old, const std::string& old_label, const Report& now,
                           const std::string& new_label, const GateOptions& options);

// By canonical string. Throws InputError if the report holds one problem for several settings.
std::map<std::string, const ProblemResult*> index_results(const Report& report,
                                                          const std::string& label);

// How many times a comparison with this report may judge.
std::int64_t count_comparisons(const Report& now);

ReportChanges compare(const Report& old, const std::string& old_label, const Report& now,
                      const std::string& new_label, const GateOptions& options);

// The devices by name, a CPU with its number of threads.
std::string devices_text(const Environment& environment);
std::string libraries_text(const Environment& environment);
// What decides the meaning of a time.
std::string timing_text(const Settings& settings);

}  // namespace dnnbench
