#include "gate/known_failures.h"

#include <fnmatch.h>

#include <algorithm>
#include <sstream>

#include "core/files.h"
#include "core/lines.h"
#include "ops/suite.h"

namespace dnnbench {
namespace {

// A pattern without wildcards may be any spelling of a problem.
std::string problem_pattern(const std::string& text) {
  if (text.find_first_of("*?[") == std::string::npos) return parse_problem(text).op->to_string();
  std::istringstream words(lower_case(text));
  std::string family;
  std::string spec;
  words >> family;
  for (std::string word; words >> word;) spec += word;
  if (family.find_first_of("*?[") == std::string::npos) family = find_family(family).name;
  return spec.empty() ? family : family + " " + spec;
}

// None unless the column holds nothing but the statuses of findings.
Strings statuses_in(const std::string& column) {
  const Strings words = split(lower_case(column), ',');
  const auto is_of_a_finding = [](const std::string& word) {
    return std::ranges::find(kStatusNames, word) - kStatusNames.begin() <
           static_cast<int>(Status::pass);
  };
  return std::ranges::all_of(words, is_of_a_finding) ? words : Strings{};
}

KnownFailure parse_entry(const ProblemLine& line) {
  Strings columns = split(line.text, '|');
  KnownFailure entry{.origin = line.origin,
                     .statuses = columns.size() > 2 ? statuses_in(columns[2]) : Strings{}};
  const std::ptrdiff_t reason = entry.statuses.empty() ? 2 : 3;
  if (std::ssize(columns) <= reason ||
      std::ranges::count(columns.begin(), columns.begin() + reason + 1, "") > 0)
    throw InputError(
        "write PROBLEM | ALGORITHM | REASON, or PROBLEM | ALGORITHM | STATUS,... | REASON");
  entry.problem = problem_pattern(columns[0]);
  entry.algorithm = columns[1];
  entry.reason = join({columns.begin() + reason, columns.end()}, " | ");
  return entry;
}

bool names(const KnownFailure& entry, const std::string& problem) {
  return fnmatch(entry.problem.c_str(), problem.c_str(), 0) == 0;
}

bool names(const KnownFailure& entry, const std::string& problem,
           const AlgorithmResult& algorithm) {
  return matches(entry.algorithm, algorithm.id) && names(entry, problem);
}

bool covers(const KnownFailure& entry, Status status) {
  return is_finding(status) &&
         (entry.statuses.empty() || std::ranges::count(entry.statuses, name(status)) > 0);
}

}  // namespace

std::vector<KnownFailure> read_known_failures(const std::string& path) {
  std::istringstream file(read_file(path));
  std::vector<KnownFailure> entries;
  // A reason often cites an issue as #123, so only whole lines are comments.
  for_each_line(file, path, [&](std::string_view line, const Place& place) {
    try {
      line = trim(line);
      if (!line.empty() && !line.starts_with('#'))
        entries.push_back(parse_entry({std::string(line), place.text()}));
    } catch (const InputError& error) {
      throw InputError("{}: {}", place.text(), error.what());
    }
  });
  return entries;
}

void excuse(ProblemResult& result, const std::vector<KnownFailure>& entries) {
  for (AlgorithmResult& algorithm : result.algorithms) {
    const auto entry = std::ranges::find_if(entries, [&](const KnownFailure& one) {
      return covers(one, algorithm.verdict.status) &&
             names(one, result.problem.op->to_string(), algorithm);
    });
    algorithm.known_failure = entry != entries.end() ? entry->reason : "";
  }
}

void apply_known_failures(Report& report, std::vector<KnownFailure> entries) {
  for (KnownFailure& entry : entries) entry.failed = entry.passed = entry.problems = 0;
  for (ProblemResult& result : report.results) {
    excuse(result, entries);
    const std::string problem = entries.empty() ? "" : result.problem.op->to_string();
    for (KnownFailure& entry : entries) {
      entry.problems += names(entry, problem) ? 1 : 0;
      for (const AlgorithmResult& algorithm : result.algorithms) {
        if (algorithm.verdict.status > Status::pass || !names(entry, problem, algorithm)) continue;
        entry.failed += covers(entry, algorithm.verdict.status) ? 1 : 0;
        entry.passed += algorithm.verdict.status == Status::pass ? 1 : 0;
      }
    }
  }
  report.known_failures = std::move(entries);
}

}  // namespace dnnbench
