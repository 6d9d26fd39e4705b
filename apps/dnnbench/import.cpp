// The commands that find problems in logs, and print them as a suite.
#include "import/import.h"

#include "dnnbench/commands.h"
#include "import/capture.h"

namespace dnnbench {
namespace {

ExitCode print_suite(const Suite& suite, Console& console) {
  for (const ProblemLine& line : suite.lines) std::puts(line.text.c_str());
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("cannot write to standard output");
  console.tell_of(suite);
  return suite.refusals.empty() && !suite.lines.empty() ? kExitPassed : kExitNoVerdict;
}

}  // namespace

ExitCode run_import(const Invocation& call) {
  if (call.files.empty())
    throw InputError("import takes one or more files, or - for standard input");
  Console console(call);
  Harvest harvest;
  for (const std::string& file : call.files) import_file(file, harvest);
  const Suite suite = harvest.suite();
  const ExitCode code = print_suite(suite, console);
  if (suite.lines.empty() && suite.refusals.empty()) throw Error("no record describes a problem");
  return code;
}

ExitCode run_capture(const Invocation& call) {
  if (call.files.empty())
    throw InputError("capture takes a program: dnnbench capture -- python train.py");
  Console console(call);
  Harvest harvest;
  harvest.keep_only_executed();
  const std::string failure = capture(call.files, harvest);
  const Suite suite = harvest.suite();
  const ExitCode code = print_suite(suite, console);
  if (!failure.empty()) throw Error("{}, so there may be more problems than these", failure);
  if (suite.lines.empty() && suite.refusals.empty())
    throw Error("the program executed nothing through cuDNN, cuBLASLt or oneDNN");
  return code;
}

}  // namespace dnnbench
