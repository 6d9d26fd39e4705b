#pragma once

#include "common/run_problems.h"

namespace dnnbench {

ExitCode run_dump(const Invocation& call);
ExitCode run_verify(const Invocation& call);
ExitCode run_fuzz(const Invocation& call);
ExitCode run_selftest(const Invocation& call);
ExitCode run_qualify(const Invocation& call);

// As much of the self-test as fits in that time. Its effect is `same` if the checker works here.
Change brief_selftest(const Settings& settings, double seconds);

}  // namespace dnnbench
