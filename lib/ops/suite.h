#pragma once

#include <istream>
#include <string>
#include <vector>

#include "ops/problem.h"

namespace dnnbench {

struct ProblemLine {
  std::string text;    // "FAMILY SPEC".
  std::string origin;  // "file:line", or the option that gave it.
};

// The lines of a text file that are not blank, trimmed. Throws InputError.
std::vector<ProblemLine> read_lines(std::istream& input, const std::string& label);
std::vector<ProblemLine> read_suite(std::istream& input, const std::string& label);
// Reads a built-in suite by name, a file, or standard input for "-".
std::vector<ProblemLine> load_suite(const std::string& name);
Strings built_in_suites();

// Lists of overrides; each list multiplies the problems.
struct Sweep {
  Strings dtypes;
  Strings layouts;
  Strings passes;
  Strings batches;
};

struct Workload {
  std::vector<Problem> problems;
  Strings notes;  // Overrides that did not apply everywhere.
};

// Validates every line, applies the sweep and merges duplicates. Throws InputError.
Workload resolve(const std::vector<ProblemLine>& lines, const Sweep& sweep);

}  // namespace dnnbench
