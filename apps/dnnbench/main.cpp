#include "dnnbench/commands.h"

namespace dnnbench {
namespace {

ExitCode dispatch(const Invocation& call) {
  if (call.command == "compare") return run_compare(call);
  if (call.command == "ab") return run_ab(call);
  if (call.command == "report") return run_report(call);
  if (call.command == "import") return run_import(call);
  if (call.command == "capture") return run_capture(call);
  if (call.command == "list" && call.problems.lines.empty() && call.suites.empty() &&
      call.settings.plans.empty())
    return show_installation(call);
  return run_problems(call);
}

}  // namespace
}  // namespace dnnbench

int main(int argc, char** argv) {
  const dnnbench::Program program{
      .name = "dnnbench",
      .mode = dnnbench::Mode::bench,
      .description =
          R"(Checks every algorithm of a deep-learning operator, then times and ranks them.

  dnnbench PROBLEMS                  check, then time, every algorithm
  dnnbench list PROBLEMS             list the algorithms; run nothing
  dnnbench list                      show the backends and the built-in suites
  dnnbench compare OLD NEW           gate on two reports
  dnnbench ab PROBLEMS --a D --b D   interleave two builds of a library, and gate on them
  dnnbench report FILE...            merge and render reports
  dnnbench import FILE...            print the problems in logs and in peers' files
  dnnbench capture -- PROGRAM ...    run a program and print the problems that it executed
)",
      .commands = {"list", "compare", "ab", "report", "import", "capture"},
      .commands_with_files = {"compare", "report", "import", "capture"},
      .examples =
          R"(A convolution is n batch, c channels, d h w input, k filters, t r s filter size,
g groups, p padding and u stride, then attributes after commas. docs/problems.md
has the other families.

Examples:
  dnnbench --conv n32c64h56w56k64r3s3p1
  dnnbench --conv n8c96h56g96r7,pad=same,bf16,nhwc,bwd-data --cache cold
  dnnbench --matmul m512n1024k768,bf16,post=bias+gelu --search 10
  dnnbench --suite resnet50 --batch 8 --pass all --json report.json
  dnnbench capture -- python train.py > model.txt && dnnbench --suite model.txt
  dnnbench --baseline report.json --html changes.html
  dnnbench list --target h100 --conv n8c64h56w56k64r3s3p1,f16,nhwc
)",
      .run = dnnbench::dispatch};
  return dnnbench::run_program(program, argc, argv);
}
