#include "dnnbench/commands.h"

namespace dnnbench {
namespace {

ExitCode dispatch(const Invocation& call) {
  if (call.command == "compare") return run_compare(call);
  if (call.command == "ab") return run_ab(call);
  if (call.command == "report") return run_report(call);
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
  dnnbench compare OLD NEW           gate on two reports
  dnnbench ab PROBLEMS --a D --b D   interleave two builds of a library, and gate on them
  dnnbench report FILE...            merge and render reports
)",
      .commands = {"list", "compare", "ab", "report"},
      .commands_with_files = {"compare", "report"},
      .examples =
          R"(A convolution is n batch, c channels, d h w input, k filters, t r s filter size,
g groups, p padding and u stride, then attributes after commas. docs/problems.md
has the other families.

Examples:
  dnnbench --conv n32c64h56w56k64r3s3p1
  dnnbench --conv n8c96h56g96r7,pad=same,bf16,nhwc,bwd-data --cache cold
  dnnbench --matmul m512n1024k768,bf16,post=bias+gelu --search 10
  dnnbench --suite resnet50 --batch 8 --pass all --json report.json
  dnnbench --baseline report.json --html changes.html
  dnnbench list --target h100 --conv n8c64h56w56k64r3s3p1,f16,nhwc
)",
      .run = dnnbench::dispatch};
  return dnnbench::run_program(program, argc, argv);
}
