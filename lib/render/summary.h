// The wording that every form of a report shares.
#pragma once

#include "report/record.h"

namespace dnnbench {

// Valid UTF-8 on one line, so that no message or name can steer a terminal or spoil a document.
std::string printable(std::string_view given);

// Backends, devices, libraries and timing mode, in one line.
std::string setting_text(const Environment& environment, const Settings& settings);

// "PASSED", "FAILED", "NO VERDICT" or "LISTED", and the counts behind it.
std::string_view outcome_word(ExitCode code);
std::string_view outcome_word(const Report& report);
std::string verdict_text(const Report& report);

// What needs a reader's attention, gravest first: the changes of a comparison, or else the findings
// and the problems without a verdict. Known failures that no longer fail are among them.
std::vector<Change> attention_list(const Report& report);

// A line for each way in which the baseline's setting differs, and for the files of an `ab`.
Strings baseline_lines(const Report& report);
// Those, and what each part of the report ran on.
Strings setting_lines(const Report& report);

// "+7.1% (+6.0 to +8.2)".
std::string ratio_text(const TimeChange& time);
// The detail, after the times if there are any.
std::string detail_text(const Change& change);
// The problem with its name.
std::string problem_label(const std::string& problem, const std::string& name);

// The largest shares of the allowances that any probe used.
double allowance_used(const CheckRecord& check, double ProbeRecord::* share = &ProbeRecord::used);

// The headings, then a row per device, with those that did not pass first.
std::vector<Strings> device_rows(const Qualification& qualification);
// "8 devices: 2 fail, 6 pass".
std::string device_counts(const Qualification& qualification);
// What was qualified and how, and what could not be seen.
Strings qualification_lines(const Qualification& qualification);

}  // namespace dnnbench
