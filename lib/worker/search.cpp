#include "worker/search.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "timing/tuner.h"
#include "worker/enlist.h"
#include "worker/selection.h"

namespace dnnbench {
namespace {

// A few samples cannot order the very fastest, so the race gets several.
constexpr std::size_t kFinalists = 4;
// A broken algorithm would otherwise fill the report with its configurations.
constexpr int kMostFindingsPerSpace = 12;

std::vector<Dims> sizes_of(const std::vector<Space>& spaces) {
  std::vector<Dims> sizes;
  for (const Space& space : spaces) {
    Dims& counts = sizes.emplace_back();
    for (const Knob& knob : space.knobs) counts.push_back(std::ssize(knob.values));
  }
  return sizes;
}

Choice choice_at(const Space& space, const Dims& positions) {
  Choice choice;
  for (std::size_t i = 0; i < positions.size(); ++i)
    choice.emplace_back(space.knobs[i].values.begin()[positions[i]]);
  return choice;
}

// A value that is not on a knob's list counts as its first.
Dims positions_of(const Space& space, const Choice& choice) {
  Dims positions;
  for (std::size_t i = 0; i < choice.size(); ++i) {
    const Dims& values = space.knobs[i].values;
    positions.push_back((std::ranges::find(values, choice[i]) - values.begin()) %
                        std::ssize(values));
  }
  return positions;
}

class Search {
 public:
  Search(Backend& backend, const Operator& op, Bench& bench, std::vector<Entry>& entries,
         SearchRecord& record, const Channel& channel)
      : backend_(backend),
        op_(op),
        settings_(bench.settings()),
        bench_(bench),
        entries_(entries),
        record_(record),
        channel_(channel),
        spaces_(spaces_of(backend, op)),
        tuner_(sizes_of(spaces_), derive_key(settings_.check.seed, record.tried)),
        findings_(spaces_.size()) {}

  void run(double seconds) {
    const std::int64_t start = monotonic_ns() - std::llround(record_.seconds * 1e9);
    start_from_known();
    double reported = -1;
    while (record_.seconds < seconds) {
      const std::optional<Tuner::Point> point = tuner_.ask();
      if (!point) break;
      if (record_.seconds > reported + 0.05) {
        reported = record_.seconds;
        channel_.send(Reply{.search = record_});
      }
      if (findings_[point->space] < kMostFindingsPerSpace) try_point(*point);
      record_.seconds = static_cast<double>(monotonic_ns() - start) / 1e9;
    }
    for (auto& [time, entry] : finalists_) keep(std::move(entry));
    for (std::size_t space = 0; space < spaces_.size(); ++space) {
      if (findings_[space] >= kMostFindingsPerSpace)
        record_.abandoned.push_back(backend_.name() + "/" + spaces_[space].name);
    }
  }

 private:
  // Noise only ever adds time.
  std::optional<double> quick_time(Entry& entry) {
    const std::vector<double> samples = bench_.measure(entry, 1, 3);
    return samples.empty() ? std::nullopt : std::optional(std::ranges::min(samples));
  }

  void report(const Entry& entry) const {
    channel_.send(Reply{.algorithms = {entry.result}, .search = record_});
  }
  void keep(Entry entry) { report(entries_.emplace_back(std::move(entry))); }

  void start_from_known() {
    for (Entry& entry : entries_) {
      for (std::size_t space = 0; entry.backend == &backend_ && space < spaces_.size(); ++space) {
        const std::optional<Choice> choice = spaces_[space].parse(entry.candidate.name);
        if (choice && is_finding(entry.result.verdict.status)) ++findings_[space];
        if (!choice || !entry.passed()) continue;
        if (const auto time = quick_time(entry)) {
          tuner_.tell({space, positions_of(spaces_[space], *choice)}, *time);
          fastest_ = std::min(fastest_, *time);
        }
        if (!entry.passed()) report(entry);
      }
    }
  }

  void try_point(const Tuner::Point& point) {
    const Space& space = spaces_[point.space];
    const Choice choice = choice_at(space, point.positions);
    const std::string id = backend_.name() + "/" + space.name_of(choice);
    const auto is_known = [&](const Entry& entry) { return entry.result.id == id; };
    if (!Selection(settings_).includes(id, {}) || std::ranges::any_of(entries_, is_known)) return;
    ++record_.tried;
    Entry entry = enlist_one(backend_, op_, settings_, id, [&] { return space.candidate(choice); });
    entry.result.notes.emplace_back(kFoundBySearch);
    const std::optional<double> time = entry.pending() ? quick_time(entry) : std::nullopt;
    record_.timed += time ? 1 : 0;
    const bool leads = time && (*time < fastest_ || finalists_.size() < kFinalists ||
                                *time < finalists_.rbegin()->first);
    if (leads) bench_.check({&entry});
    if (time && entry.alive()) tuner_.tell(point, *time);
    if (is_finding(entry.result.verdict.status)) {
      ++findings_[point.space];
      return keep(std::move(entry));
    }
    // Noise alone must not fill the report with new records.
    if (leads && entry.passed() && *time < 0.97 * fastest_) {
      fastest_ = *time;
      return keep(std::move(entry));
    }
    const Step step(id, "releasing its plan");
    if (leads && entry.passed()) finalists_.emplace(*time, std::move(entry));
    if (finalists_.size() > kFinalists) finalists_.erase(std::prev(finalists_.end()));
    entry = {};
  }

  Backend& backend_;
  const Operator& op_;
  const Settings& settings_;
  Bench& bench_;
  std::vector<Entry>& entries_;
  SearchRecord& record_;
  const Channel& channel_;
  std::vector<Space> spaces_;
  Tuner tuner_;
  std::vector<int> findings_;
  std::multimap<double, Entry> finalists_;
  double fastest_ = HUGE_VAL;
};

}  // namespace

void search(Backend& backend, const Operator& op, Bench& bench, std::vector<Entry>& entries,
            SearchRecord& record, double seconds, const Channel& channel) {
  Search(backend, op, bench, entries, record, channel).run(seconds);
}

}  // namespace dnnbench
