#include "common/run_problems.h"

int main(int argc, char** argv) {
  const dnnbench::Program program{
      .name = "dnnbench",
      .mode = dnnbench::Mode::bench,
      .description =
          R"(Checks every algorithm of a deep-learning operator, then times and ranks them.

  dnnbench PROBLEMS        check, then time, every algorithm
  dnnbench list PROBLEMS   list the algorithms; run nothing
)",
      .commands = {"list"},
      .examples =
          R"(A convolution is n batch, c channels, d h w input, k filters, t r s filter size,
g groups, p padding and u stride, then attributes after commas. docs/problems.md
has the other families.

Examples:
  dnnbench --conv n32c64h56w56k64r3s3p1
  dnnbench --conv n8c96h56g96r7,pad=same,bf16,nhwc,bwd-data --cache cold
  dnnbench --matmul m512n1024k768,bf16,post=bias+gelu --search 10
  dnnbench --suite resnet50 --batch 8 --pass all --json report.json
  dnnbench list --target h100 --conv n8c64h56w56k64r3s3p1,f16,nhwc
)",
      .run = dnnbench::run_problems};
  return dnnbench::run_program(program, argc, argv);
}
