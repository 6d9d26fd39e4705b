#pragma once

#include "common/run_problems.h"

namespace dnnbench {

ExitCode run_compare(const Invocation& call);
ExitCode run_report(const Invocation& call);
ExitCode run_ab(const Invocation& call);

}  // namespace dnnbench
