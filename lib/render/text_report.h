// A run as people read it.
#pragma once

#include "render/table.h"
#include "report/record.h"

namespace dnnbench {

std::string header_text(const Environment& environment, const Settings& settings);
// With `verbose`, unsupported algorithms are listed one by one.
std::string result_text(const ProblemResult& result, const Settings& settings,
                        const Palette& palette, bool verbose);
// The word that opens the last line.
std::string outcome_text(ExitCode code, const Palette& palette);
// The best of each problem that has been timed in several rounds.
std::string rounds_text(const Report& report, const Palette& palette);
std::string summary_text(const Report& report, const Palette& palette, bool verbose);

}  // namespace dnnbench
