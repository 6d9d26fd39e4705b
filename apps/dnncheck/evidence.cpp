#include "dnncheck/evidence.h"

#include <algorithm>
#include <set>

#include "core/files.h"
#include "core/heartbeat.h"
#include "render/summary.h"
#include "run/interrupt.h"
#include "run/session.h"
#include "run/shrink.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kShrinkingNs = 120'000'000'000;  // For all failures together.
constexpr std::int64_t kShrinkNs = 15'000'000'000;
constexpr double kMostDumpedBytes = 32 << 20;

class Dossier {
 public:
  Dossier(fs::path directory, Settings settings, const std::vector<Trial>& trials)
      : directory_(std::move(directory)), settings_(std::move(settings)) {
    for (const Trial& trial : trials) {
      const DeviceRecord& record = trial.record;
      opened_ += record.name.empty() ? 0 : 1;
      for (const Failure& failure : record.failures)
        witnesses_[kind_of(failure)].insert(record.index);
      for (const Soak& soak : record.soaks) {
        witnesses_[{soak.problem, soak.algorithm}].insert(record.index);
        witnesses_[{soak.problem, soak.algorithm, soak.hash}].insert(record.index);
      }
    }
  }

  void add(Trial& trial) {
    DeviceRecord& record = trial.record;
    for (Soak& soak : record.soaks) add_soak(record, soak);
    for (Failure& failure : record.failures) {
      if (failure.status == kCorrupted) {
        failure.evidence =
            std::ranges::find(record.soaks, failure.problem, &Soak::problem)->evidence;
      } else if (failure.known_failure.empty()) {
        // One reproducer serves all devices only if all fail in that way.
        Strings kind = kind_of(failure);
        if (std::ssize(witnesses_[kind]) < opened_) kind.push_back(record.label());
        std::string& folder = folders_[kind];
        const auto result = std::ranges::find_if(trial.failing, [&](const ProblemResult& one) {
          const AlgorithmResult* const algorithm = one.find(failure.algorithm);
          return one.problem.op->to_string() == failure.problem && algorithm != nullptr &&
                 algorithm->fails();
        });
        if (folder.empty() && result != trial.failing.end())
          folder = reproduce(record, *result, *result->find(failure.algorithm));
        failure.evidence = folder;
      }
    }
  }

  std::vector<ProblemResult> take_results() { return std::move(results_); }

 private:
  static Strings kind_of(const Failure& failure) {
    return {failure.problem.substr(0, failure.problem.find(' ')), failure.algorithm,
            failure.status};
  }

  void add_soak(const DeviceRecord& record, Soak& soak) {
    const bool is_odd = 2 * witnesses_[{soak.problem, soak.algorithm, soak.hash}].size() <=
                        witnesses_[{soak.problem, soak.algorithm}].size();
    if (soak.changes.empty() && !is_odd) return;
    Strings story{
        fmt::format("On {}, the output of {} had the hash {}{}. It changed in {} of {} launches.",
                    record.label(), soak.algorithm, soak.hash,
                    is_odd ? ", unlike that of other devices" : "", soak.changed, soak.launches)};
    for (const Corruption& change : soak.changes)
      story.push_back(fmt::format("{}, launch {}: {}", change.time, change.launch, change.place));
    soak.evidence = write(parse_problem(soak.problem), story, soak.rerun);
  }

  std::string reproduce(const DeviceRecord& record, const ProblemResult& result,
                        const AlgorithmResult& fault) {
    Settings alone = settings_;
    alone.device = record.index;
    alone.algos = {fault.id};
    ProblemResult minimal = result;
    try {
      minimal = shrink(alone, result, fault, std::min(end_ns_, monotonic_ns() + kShrinkNs));
    } catch (const Error&) {
      minimal.problem.name = "not shrunk";  // The device is gone, but the tensors need none.
    }
    const AlgorithmResult failing = *minimal.find(fault.id);
    minimal.source = record.label();
    results_.push_back(minimal);
    return write(minimal.problem,
                 {fmt::format("On {}, {} was {} on {}.", record.label(), fault.id,
                              name(fault.verdict.status), result.problem.op->to_string()),
                  "On the problem below: " + failing.verdict.reason},
                 failing.rerun);
  }

  std::string write(const Problem& problem, Strings story, const std::string& rerun) {
    const std::string folder = fmt::format("failures/{}", ++count_);
    fs::create_directories(directory_ / folder);
    if (const std::string trouble = dump(problem, directory_ / folder / "tensors");
        !trouble.empty())
      story.push_back("There are no tensors, since " + trouble +
                      "; 'dnncheck dump' makes them from the seed.");
    std::string script = "#!/bin/sh\n";
    for (const std::string& line : story) script += "# " + printable(line) + "\n";
    replace_file(directory_ / folder / "rerun.sh", script + rerun + "\n");
    fs::permissions(directory_ / folder / "rerun.sh", fs::perms::owner_exec, fs::perm_options::add);
    return folder;
  }

  std::string dump(const Problem& problem, const fs::path& target) const {
    if (problem.op->bytes() > kMostDumpedBytes) return "they are large";
    if (interrupted()) return "the run was interrupted";
    Settings settings = settings_;
    settings.backends.clear();
    try {
      return Session(settings).run(problem, {.task = Task::dump, .directory = target}).error;
    } catch (const Error& error) {
      return error.what();
    }
  }

  fs::path directory_;
  Settings settings_;
  std::int64_t end_ns_ = monotonic_ns() + kShrinkingNs;
  int count_ = 0;
  std::int64_t opened_ = 0;
  std::map<Strings, std::set<int>> witnesses_;
  std::map<Strings, std::string> folders_;
  std::vector<ProblemResult> results_;
};

}  // namespace

std::vector<ProblemResult> write_evidence(const fs::path& directory, const Settings& settings,
                                          std::vector<Trial>& trials) {
  Dossier dossier(directory, settings, trials);
  for (Trial& trial : trials) dossier.add(trial);
  return dossier.take_results();
}

}  // namespace dnnbench
