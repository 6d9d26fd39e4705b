// The record of a run. schema/report.schema.json describes its JSON form.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "check/verdict.h"
#include "ops/problem.h"
#include "report/qualification.h"
#include "report/settings.h"
#include "timing/statistics.h"

namespace dnnbench {

inline constexpr int kReportSchema = 1;

// The samples from one worker process.
struct Round {
  std::vector<double> samples_us;
  Yardstick yardstick;  // Of the same device, just after the samples.
};

struct Timing {
  MedianEstimate estimate;
  std::vector<Round> rounds;
  std::optional<double> kernel_us;  // Without the reorders, where a launch has any.
  std::string stopped;
  Strings throttled;  // What held the device's clocks down meanwhile.
  bool tied_with_best = false;
  // For memory-bound families; the share is of a copy with the same traffic on the same device.
  std::optional<double> gb_per_s;
  std::optional<double> share_of_copy;

  // Appends the other's rounds. The estimate is then that of the rounds' medians.
  void add_rounds(const Timing& other);
};

struct AlgorithmResult {
  std::string id;
  Verdict verdict;
  std::string arithmetic;
  bool deterministic = false;  // As declared.
  Strings notes;
  std::optional<std::int64_t> workspace_bytes;
  std::optional<Timing> time;
  std::string output_hash;    // Of an output that passed while being timed.
  std::string known_failure;  // The reason that a file of known failures gives.
  std::string rerun;

  bool fails() const { return is_finding(verdict.status) && known_failure.empty(); }
};

// How many configurations --search tried, and how many of them the libraries ran.
struct SearchRecord {
  std::int64_t tried = 0;
  std::int64_t timed = 0;
  double seconds = 0;
  Strings abandoned;  // Algorithms whose configurations failed too often to go on with.
  bool finished = false;
};

inline constexpr std::string_view kFoundBySearch = "found by --search";  // A note.

struct SavedPlan {
  std::string id;
  std::string serialized;  // The library's own form, if it has one.
};

struct ProblemResult {
  Problem problem;
  std::vector<AlgorithmResult> algorithms;
  // Ids; empty where there is none.
  std::string best;
  std::string best_no_workspace;
  std::string default_choice;
  std::string error;  // Why the problem could not be finished.
  std::optional<SearchRecord> search;
  std::string source;        // In a report merged from different settings, the label of its own.
  SavedPlan plan;            // The winner's, if it was asked for.
  std::optional<Soak> soak;  // Stored with its device, not here.

  const AlgorithmResult* find(const std::string& id) const;
  bool any(Status status) const;
  bool has_finding() const;  // That is not a known failure.
  const Timing* time_of(const std::string& id) const;
};

struct Environment {
  std::string version;
  std::string host;
  std::string cpu;
  int threads = 0;
  Strings backends;
  std::vector<DeviceInfo> devices;
  std::vector<LibraryInfo> libraries;
  std::map<std::string, std::string> variables;  // Those that change what libraries do.
  Strings loaded;  // For a side of `ab`: the files from its directory that its workers had loaded.
};

// What the device reached on a large matmul, by type, and on a large copy.
struct Peaks {
  std::map<std::string, double> gflop_per_s;
  std::optional<double> copy_gb_per_s;
};

// The key of those peaks for a problem.
inline std::string peak_type(const Precision& types) {
  return std::string(types.tf32 ? "tf32" : name(types.input));
}

// Where another report came from.
struct Source {
  std::string label;
  Environment environment;
  Settings settings;
  Peaks peaks;
};

// A line of a file of known failures, and how many of its algorithms failed and passed.
struct KnownFailure {
  std::string origin;
  std::string problem;
  std::string algorithm;
  Strings statuses;  // Those that it covers; none for all.
  std::string reason;
  std::int64_t failed = 0;
  std::int64_t passed = 0;
  std::int64_t problems = 0;  // That it names.

  bool is_stale() const { return failed == 0 && problems > 0; }
};

struct ReportChanges {
  Source baseline;
  double threshold = 0;
  Strings remarks;              // How the two settings differ.
  std::vector<Change> changes;  // Gravest first.

  std::int64_t count(Effect effect) const;
};

inline constexpr std::int64_t kMostShards = 10'000;

// The parts of a sweep that a report holds, counted from 1.
struct Shards {
  std::int64_t count = 1;
  Dims held;
  std::string sweep;  // A digest of all its problems and of the selection of algorithms.
};

struct Report {
  bool complete = false;
  Environment environment;
  Settings settings;
  std::vector<ProblemResult> results;
  Peaks peaks;
  std::vector<Source> sources;  // If it was merged from different settings.
  Strings not_imported;  // Records of a log that gave no problem, each with its place and reason.
  std::vector<KnownFailure> known_failures;
  std::optional<ReportChanges> comparison;  // With a baseline; it then decides the verdict.
  std::optional<Qualification>
      qualification;  // So does this; the results are then its reproducers.
  std::optional<Shards> shards;
  Strings missing;  // The shards, nodes and directories that a merge expected in vain.
};

// Sorts the algorithms, findings first and then by time, and names the winners.
void rank(ProblemResult& result);

// Time weighted by count, over the problems that have a best time.
struct Total {
  std::string variant;
  std::int64_t problems = 0;
  std::int64_t left_out = 0;
  double flops = 0;
  double best_us = 0;
  std::optional<double> default_us = 0;  // Unknown once one of the problems lacks it.
  std::optional<double> best_no_workspace_us = 0;
};

// One per variant of a sweep, in order of appearance, then "all" if there are several.
std::vector<Total> totals(const Report& report);

enum ExitCode : std::uint8_t {
  kExitPassed = 0,
  kExitFinding = 1,
  kExitBadInput = 2,
  kExitNoVerdict = 3
};

// True if it got what its mode can give: a pass or a known failure, or in a list a usable
// algorithm.
bool has_answer(const ProblemResult& result, Mode mode);
ExitCode exit_code(const Report& report);

}  // namespace dnnbench
