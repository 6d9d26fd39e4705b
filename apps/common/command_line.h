#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gate/options.h"
#include "ops/suite.h"
#include "render/formats.h"

namespace dnnbench {

struct Output {
  const Format* format;
  std::string path;  // Or "-".
};

// A command line, parsed and validated.
struct Invocation {
  std::string command;  // Empty for the program's main job.
  Suite problems;
  Strings suites;
  Sweep sweep;
  Settings settings;
  bool named_backends = false;
  std::optional<std::int64_t> rounds;
  std::vector<Output> outputs;
  bool resume = false;
  std::optional<Shards> shard;
  std::string known_failures;
  std::string save_plans;
  bool verbose = false;
  Strings files;  // For capture, the program and its arguments.
  // For the gate.
  std::string baseline;
  std::array<std::string, 2> builds;
  GateOptions gate;
  // For the commands of dnncheck.
  std::string directory;
  Strings arithmetic;
  Strings families;
  std::optional<std::int64_t> count;
  std::optional<double> seconds;
  // For qualifying devices, and for merging their reports.
  std::string level = "quick";
  std::string limits;
  std::optional<double> tolerance;
  std::int64_t expected_devices = 0;
  Strings expected_nodes;
};

struct Program {
  std::string name;
  Mode mode;
  std::string description;
  Strings commands;
  Strings commands_with_files;
  std::string examples;
  std::function<ExitCode(const Invocation&)> run;
};

// Beside the first file that the run writes; empty if it writes none.
std::string journal_path(const Invocation& call);

// Parses the command line, runs the program, and turns errors into messages and exit codes.
int run_program(const Program& program, int argc, char** argv);

}  // namespace dnnbench
