#pragma once

#include "common/console.h"
#include "run/session.h"

namespace dnnbench {

// The problems of a command line. Throws InputError if there are none or one is invalid.
std::vector<Problem> resolve_problems(const Invocation& call, Console& console);

// Prints the summary, writes the JSON and gives the exit code.
ExitCode finish(const Report& report, const Invocation& call, Console& console);

std::vector<KnownFailure> known_failures_of(const Invocation& call);
// Measures them, or else says why not.
void add_peaks(Report& report, Console& console);

// The main job of both programs, and `dnnbench list`.
ExitCode run_problems(const Invocation& call);

}  // namespace dnnbench
