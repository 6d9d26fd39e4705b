// A reviewed list of failures that do not fail a run; docs/gate.md has the format.
#pragma once

#include "report/record.h"

namespace dnnbench {

// Throws InputError with the line.
std::vector<KnownFailure> read_known_failures(const std::string& path);

// Marks the findings that the entries cover, and no others.
void excuse(ProblemResult& result, const std::vector<KnownFailure>& entries);

// Makes these the report's entries: marks its findings, and counts what each entry has met.
void apply_known_failures(Report& report, std::vector<KnownFailure> entries);

}  // namespace dnnbench
