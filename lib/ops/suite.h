#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ops/problem.h"

namespace dnnbench {

struct ProblemLine {
  std::string text;    // "FAMILY SPEC".
  std::string origin;  // "file:line", or the option that gave it.
};

inline constexpr std::size_t kMostProblems = 1'000'000;

struct Suite {
  std::vector<ProblemLine> lines;
  // Of a file in an outside format, each with its place.
  Strings notes;
  Strings refusals;
};

std::string_view without_comment(std::string_view line);
Strings built_in_suites();
std::filesystem::path built_in_suite_path(const std::string& name);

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
