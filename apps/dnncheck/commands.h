#pragma once

#include "common/run_problems.h"

namespace dnnbench {

ExitCode run_dump(const Invocation& call);
ExitCode run_verify(const Invocation& call);
ExitCode run_fuzz(const Invocation& call);
ExitCode run_selftest(const Invocation& call);

}  // namespace dnnbench
