#include "dnncheck/commands.h"

namespace dnnbench {
namespace {

ExitCode dispatch(const Invocation& call) {
  if (call.command == "dump") return run_dump(call);
  if (call.command == "verify") return run_verify(call);
  if (call.command == "fuzz") return run_fuzz(call);
  if (call.command == "selftest") return run_selftest(call);
  if (call.command == "qualify") return run_qualify(call);
  return run_problems(call);
}

}  // namespace
}  // namespace dnnbench

int main(int argc, char** argv) {
  const dnnbench::Program program{
      .name = "dnncheck",
      .mode = dnnbench::Mode::check,
      .description =
          R"(Validates every algorithm of a deep-learning operator in depth, without timing.

  dnncheck PROBLEMS              validate every algorithm
  dnncheck fuzz                  validate random problems, and shrink those that fail
  dnncheck selftest              plant faults, and show which the checker catches
  dnncheck qualify --dir D       give each device of this host a verdict, with evidence
  dnncheck dump PROBLEM --dir D  write inputs for outside code as .npy files
  dnncheck verify --dir D        judge the outputs that it wrote
)",
      .commands = {"fuzz", "selftest", "qualify", "dump", "verify"},
      .examples = R"(Examples:
  dnncheck --conv n32c64h56w56k64r3s3p1 --dtype f32,bf16 --pass all
  dnncheck --suite resnet50 --batch 8 --algo default --align
  dnncheck fuzz --seconds 60 --backend ./libvendor.so
  dnncheck qualify --level standard --expect-devices 8 --dir evidence
  dnncheck dump --conv n2c16h14k32r3p1,f16 --dir d && ./my-kernel d && dnncheck verify --dir d
)",
      .run = dnnbench::dispatch};
  return dnnbench::run_program(program, argc, argv);
}
