#include "gate/merge.h"

#include <filesystem>
#include <set>

#include "fleet/judge.h"
#include "fleet/shards.h"
#include "gate/compare.h"
#include "report/qualification_fields.h"

namespace dnnbench {
namespace {

// The shards of a sweep run wherever a scheduler puts them.
std::string setting_of(const Source& source, bool anywhere) {
  const Environment& environment = source.environment;
  if (anywhere)
    return fmt::format("{}\n{}\n{}", devices_text(environment), libraries_text(environment),
                       timing_text(source.settings));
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

// All that a record says, without what a merge adds to it.
std::string testimony_of(DeviceRecord device) {
  for (Failure& failure : device.failures) failure.evidence.clear();
  for (Soak& soak : device.soaks) soak.evidence.clear();
  device.verdict.clear();
  device.reasons.clear();
  device.speed.reset();
  return json_of(device);
}

// The reproducers stay with their hosts' reports; the devices' records point to them.
Report merge_fleet(std::vector<std::pair<std::string, Report>> labelled) {
  const Report& first = labelled.front().second;
  Report merged{.complete = true, .environment = first.environment, .settings = first.settings};
  Qualification fleet{.tolerance = HUGE_VAL};
  std::set<std::string> seen;
  for (auto& [label, report] : labelled) {
    if (!report.qualification)
      throw InputError("{} is not a qualification, and cannot be merged with one", label);
    merged.complete &= report.complete;
    add_missing(merged.not_imported, report.not_imported);
    add_missing(merged.missing, report.missing);
    fleet.tolerance = std::min(fleet.tolerance, report.qualification->tolerance);
    const auto locate = [directory =
                             std::filesystem::path(label).parent_path()](std::string& evidence) {
      if (!evidence.empty()) evidence = directory / evidence;
    };
    for (DeviceRecord& device : report.qualification->devices) {
      // A report that is given twice is no second witness.
      if (!seen.insert(testimony_of(device)).second) continue;
      for (Failure& failure : device.failures) locate(failure.evidence);
      for (Soak& soak : device.soaks) locate(soak.evidence);
      fleet.devices.push_back(std::move(device));
    }
  }
  judge_devices(fleet);
  merged.qualification = std::move(fleet);
  return merged;
}

}  // namespace

Report merge(std::vector<std::pair<std::string, Report>> labelled) {
  if (labelled.size() == 1) return std::move(labelled.front().second);
  if (std::ranges::any_of(labelled,
                          [](const auto& one) { return one.second.qualification.has_value(); }))
    return merge_fleet(std::move(labelled));
  const Report& first = labelled.front().second;
  Report merged{.complete = true,
                .environment = first.environment,
                .settings = first.settings,
                .shards = first.shards};
  std::map<std::string, std::size_t> settings;
  std::map<std::pair<std::size_t, std::string>, std::size_t> positions;
  for (auto& [label, report] : labelled) {
    if (report.comparison)
      throw InputError("{} holds a comparison, which cannot be merged; give it alone", label);
    if ((report.settings.mode == Mode::list) != (merged.settings.mode == Mode::list))
      throw InputError("{} and {} cannot be merged, since one only lists algorithms",
                       labelled.front().first, label);
    merged.complete &= report.complete;
    join_shards(merged.shards, report.shards, label);
    add_missing(merged.not_imported, report.not_imported);
    add_missing(merged.missing, report.missing);
    for (const KnownFailure& entry : report.known_failures) {
      if (std::ranges::count(merged.known_failures, entry.origin, &KnownFailure::origin) == 0)
        merged.known_failures.push_back(entry);
    }
    if (report.sources.empty())
      report.sources = {{"", report.environment, report.settings, report.peaks}};
    std::map<std::string, std::size_t> own;
    for (const Source& source : report.sources) {
      const auto [known, added] =
          settings.emplace(setting_of(source, merged.shards.has_value()), merged.sources.size());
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
