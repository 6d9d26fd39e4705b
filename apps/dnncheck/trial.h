// One device's part of a qualification.
#pragma once

#include <functional>
#include <mutex>

#include "report/record.h"

namespace dnnbench {

// Makes all devices fuzz the same problems, so that none meets a library's fault alone.
class FuzzPace {
 public:
  // Once time is up for one device, each only catches up with the furthest.
  bool admits(std::int64_t index, bool time_is_up);

 private:
  std::mutex mutex_;
  std::int64_t admitted_ = 0;
  bool closed_ = false;
};

struct TrialPlan {
  Settings settings;
  std::vector<Problem> problems;
  bool own_problems = false;  // The user's, which are then soaked too.
  std::vector<KnownFailure> known;
  double fuzz_seconds = 0;
  double least_soak_seconds = 0;
  std::int64_t end_ns = 0;                           // The soak takes whatever is left until then.
  std::function<void(const DeviceRecord&)> on_news;  // Called from each trial's thread.
};

struct Trial {
  DeviceRecord record;
  Environment environment;
  std::vector<ProblemResult> failing;
  bool bad_input = false;  // The record's error is the user's to mend.
};

// Never throws; what goes wrong is in the record.
void run_trial(const TrialPlan& plan, FuzzPace& pace, Trial& trial);

}  // namespace dnnbench
