#pragma once

#include "worker/entry.h"
#include "worker/laboratory.h"

namespace dnnbench {

// Checks and times single algorithms of one problem. A failure becomes the entry's status.
class Bench {
 public:
  Bench(Laboratory& laboratory, const Operator& op, std::optional<Probe> given);

  const Settings& settings() const { return laboratory_.settings(); }

  // Calls `report` for each as soon as it has its verdict.
  void check(
      std::vector<Entry*> entries,
      const std::function<void(const Entry&)>& report = [](const Entry&) {});
  // Checks a passing entry once more after timing.
  void recheck(Entry& entry);

  // Launches `warm_ups` times, then returns `samples` durations, or none if the entry has failed.
  // The output is judged if the entry has passed its check; otherwise only memory is inspected.
  std::vector<double> measure(Entry& entry, int warm_ups, int samples);

  struct Launch {
    double microseconds;
    std::uint64_t hash;
  };
  // One more launch of what measure() has just measured, into a poisoned output. None if it fails.
  std::optional<Launch> relaunch(Entry& entry);
  Stage& stage(const Entry& entry) { return laboratory_.stage(*entry.backend->device()); }

 private:
  Bindings load(Entry& entry);
  Subject subject(const Entry& entry);
  template <class Action>
  void attempt(Entry& entry, Action action);
  std::vector<double> sample(Entry& entry, const Bindings& bindings, int samples) const;

  Laboratory& laboratory_;
  Checker checker_;
};

}  // namespace dnnbench
