#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ops/suite.h"
#include "report/record.h"

namespace dnnbench {

// A command line, parsed and validated.
struct Invocation {
  std::string command;  // Empty for the program's main job.
  std::vector<ProblemLine> lines;
  Strings suites;
  Sweep sweep;
  Settings settings;
  std::string json;
  std::string save_plans;
  bool verbose = false;
  // For the commands of dnncheck.
  std::string directory;
  Strings arithmetic;
  Strings families;
  std::optional<std::int64_t> count;
  std::optional<double> seconds;
};

struct Program {
  std::string name;
  Mode mode;
  std::string description;
  Strings commands;
  std::string examples;
  std::function<ExitCode(const Invocation&)> run;
};

// Parses the command line, runs the program, and turns errors into messages and exit codes.
int run_program(const Program& program, int argc, char** argv);

}  // namespace dnnbench
