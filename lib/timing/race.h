#pragma once

#include <functional>
#include <string>
#include <vector>

namespace dnnbench {

struct Contender {
  // Launches `warm_ups` times untimed, then returns `samples` durations in microseconds. An
  // empty result withdraws the contender.
  std::function<std::vector<double>(int warm_ups, int samples)> measure;
  bool full = false;  // Never stopped for being slow.
  bool needs_workspace = true;
  int settling_launches = 1;
  bool steady_clock = false;  // One sample can show that it has lost.

  std::vector<double> samples;
  std::string stopped;  // "converged", "slower", "budget" or "withdrawn".
};

struct RaceOptions {
  double budget_seconds = 0.15;  // Per contender, once it has the least number of samples.
  std::size_t least_samples = 6;
  double target_spread = 0.01;  // Half the width of the confidence interval, relative.
};

// Samples the contenders in turns, so that drift in the machine reaches all of them alike.
void race(std::vector<Contender>& contenders, const RaceOptions& options);

}  // namespace dnnbench
