#include "gate/merge.h"

#include "gate/compare.h"

namespace dnnbench {
namespace {

std::string setting_of(const Source& source) {
  const Environment& environment = source.environment;
  std::string paths;
  for (const LibraryInfo& library : environment.libraries)
    paths += library.path + library.stamp + "\n";
  return fmt::format("{}\n{}\n{}\n{}\n{}{}", environment.host, source.settings.device,
                     devices_text(environment), libraries_text(environment), paths,
                     timing_text(source.settings));
}

void pool_rounds(Timing& time, Timing other) {
  // A report that is given twice is no more evidence.
  std::erase_if(other.rounds, [&](const Round& round) {
    return std::ranges::count(time.rounds, round.samples_us, &Round::samples_us) > 0;
  });
  if (!other.rounds.empty()) time.add_rounds(other);
}

void pool(ProblemResult& result, ProblemResult other) {
  for (AlgorithmResult& algorithm : other.algorithms) {
    const auto known = std::ranges::find(result.algorithms, algorithm.id, &AlgorithmResult::id);
    if (known == result.algorithms.end()) {
      result.algorithms.push_back(std::move(algorithm));
    } else if (known->time && algorithm.time) {
      pool_rounds(*known->time, *algorithm.time);
    } else if (std::pair(algorithm.verdict.status, !algorithm.time) <
               std::pair(known->verdict.status, !known->time)) {
      *known = std::move(algorithm);
    }
  }
  if (other.error.empty()) result.error.clear();
  if (result.default_choice.empty()) result.default_choice = other.default_choice;
  rank(result);
}

}  // namespace

Report merge(std::vector<std::pair<std::string, Report>> labelled) {
  if (labelled.size() == 1) return std::move(labelled.front().second);
  const Report& first = labelled.front().second;
  Report merged{.complete = true, .environment = first.environment, .settings = first.settings};
  std::map<std::string, std::size_t> settings;
  std::map<std::pair<std::size_t, std::string>, std::size_t> positions;
  for (auto& [label, report] : labelled) {
    if (report.comparison)
      throw InputError("{} holds a comparison, which cannot be merged; give it alone", label);
    if ((report.settings.mode == Mode::list) != (merged.settings.mode == Mode::list))
      throw InputError("{} and {} cannot be merged, since one only lists algorithms",
                       labelled.front().first, label);
    merged.complete &= report.complete;
    for (const std::string& record : report.not_imported) {
      if (std::ranges::count(merged.not_imported, record) == 0)
        merged.not_imported.push_back(record);
    }
    for (const KnownFailure& entry : report.known_failures) {
      if (std::ranges::count(merged.known_failures, entry.origin, &KnownFailure::origin) == 0)
        merged.known_failures.push_back(entry);
    }
    if (report.sources.empty())
      report.sources = {{"", report.environment, report.settings, report.peaks}};
    std::map<std::string, std::size_t> own;
    for (const Source& source : report.sources) {
      const auto [known, added] = settings.emplace(setting_of(source), merged.sources.size());
      if (added)
        merged.sources.emplace_back(source).label =
            source.label.empty() ? label : label + ": " + source.label;
      merged.sources[known->second].peaks.gflop_per_s.insert(source.peaks.gflop_per_s.begin(),
                                                             source.peaks.gflop_per_s.end());
      own[source.label] = known->second;
    }
    for (ProblemResult& result : report.results) {
      const std::size_t source = own[result.source];
      result.source = merged.sources[source].label;
      const auto [position, added] = positions.emplace(
          std::pair(source, result.problem.op->to_string()), merged.results.size());
      added ? merged.results.push_back(std::move(result))
            : pool(merged.results[position->second], std::move(result));
    }
  }
  if (merged.sources.size() > 1) return merged;
  merged.peaks = merged.sources.front().peaks;
  merged.sources.clear();
  for (ProblemResult& result : merged.results) result.source.clear();
  return merged;
}

}  // namespace dnnbench
