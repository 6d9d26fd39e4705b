#pragma once

#include "common/run_problems.h"

namespace dnnbench {

ExitCode run_compare(const Invocation& call);
ExitCode run_report(const Invocation& call);
ExitCode run_ab(const Invocation& call);
ExitCode run_import(const Invocation& call);
ExitCode run_capture(const Invocation& call);
// `list` without a problem.
ExitCode show_installation(const Invocation& call);

}  // namespace dnnbench
