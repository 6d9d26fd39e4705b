#include "dnncheck/evidence.h"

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
  Dossier(fs::path directory, Settings settings)
      : directory_(std::move(directory)), settings_(std::move(settings)) {}

  void add(Trial& trial) {
    DeviceRecord& record = trial.record;
    for (const ProblemResult& result : trial.failing) {
      for (const AlgorithmResult& algorithm : result.algorithms) {
        if (!algorithm.fails()) continue;
        std::string& folder =
            folder_of(result.problem.op->to_string(), algorithm.id, name(algorithm.verdict.status));
        if (folder.empty()) folder = reproduce(record, result, algorithm);
      }
    }
    for (Failure& failure : record.failures) {
      if (failure.known_failure.empty())
        failure.evidence = folder_of(failure.problem, failure.algorithm, failure.status);
    }
    for (Soak& soak : record.soaks) {
      if (soak.changes.empty()) continue;
      Strings story{fmt::format("On {}, the output of {} changed in {} of {} launches.",
                                record.label(), soak.algorithm, soak.changed, soak.launches)};
      for (const Corruption& change : soak.changes)
        story.push_back(fmt::format("{}, launch {}: {}", change.time, change.launch, change.place));
      soak.evidence = write(parse_problem(soak.problem), story, soak.rerun);
    }
  }

  std::vector<ProblemResult> take_results() { return std::move(results_); }

 private:
  std::string& folder_of(const std::string& problem, const std::string& id,
                         std::string_view status) {
    return folders_[{problem.substr(0, problem.find(' ')), id, std::string(status)}];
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
  std::map<Strings, std::string> folders_;
  std::vector<ProblemResult> results_;
};

}  // namespace

std::vector<ProblemResult> write_evidence(const fs::path& directory, const Settings& settings,
                                          std::vector<Trial>& trials) {
  Dossier dossier(directory, settings);
  for (Trial& trial : trials) dossier.add(trial);
  return dossier.take_results();
}

}  // namespace dnnbench
