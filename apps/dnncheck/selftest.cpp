#include "dnncheck/commands.h"
dnnbench::ExitCode dnnbench::run_selftest(const Invocation&) { throw Error("todo"); }
