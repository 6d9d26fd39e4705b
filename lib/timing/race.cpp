#include "timing/race.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "timing/statistics.h"

namespace dnnbench {
namespace {

constexpr double kTurnMicroseconds = 2000;
constexpr int kMostSamplesPerTurn = 12;
// Samples within a turn are correlated, so a tight interval must span several turns.
constexpr int kLeastTurns = 5;
constexpr std::size_t kLeastSamples = 6;
constexpr double kLeastSeconds = 1e-3;  // One hiccup of the machine can last that long.
constexpr std::size_t kMostSamples = 1000;
constexpr double kSettlingMicroseconds = 30'000;
// Longer launches run mostly on caches that they have filled themselves.
constexpr double kSelfWarmingMicroseconds = 50'000;

void take_turn(Contender& contender, int turn, double typical, bool displaced) {
  int warm_ups = 1;
  int samples = 1;
  if (typical > kSelfWarmingMicroseconds) {
    warm_ups = 0;
  } else if (turn > 1) {
    const auto launches_in = [&](double microseconds, int least) {
      return static_cast<int>(
          std::clamp<double>(microseconds / typical, least, contender.settling_launches));
    };
    warm_ups = launches_in(kSettlingMicroseconds, 1);
    samples = static_cast<int>(std::clamp<double>(kTurnMicroseconds / typical,
                                                  std::max(warm_ups / 2, 2), kMostSamplesPerTurn));
    // Alone, it has only the checks between its turns to recover from.
    if (!displaced && turn > 2) warm_ups = launches_in(kTurnMicroseconds, 0);
    if (turn == 2) contender.samples.clear();  // The first only told how long a launch takes.
  }
  const std::vector<double> taken = contender.measure(warm_ups, samples);
  if (taken.empty()) contender.stopped = "withdrawn";
  contender.samples.insert(contender.samples.end(), taken.begin(), taken.end());
}

// Noise only ever adds time, so even its fastest sample must be well behind.
bool is_clear_loser(const Contender& contender, double best) {
  const double fastest = std::ranges::min(contender.samples);
  if (contender.full || (contender.samples.size() < 2 && !contender.steady_clock)) return false;
  return fastest > best * (contender.samples.size() >= kLeastSamples ? 1.2 : 2.0);
}

std::string reason_to_stop(const Contender& contender, const MedianEstimate& estimate, int turns,
                           double rival, const RaceOptions& options) {
  const std::size_t count = contender.samples.size();
  if (turns >= kLeastTurns && count >= kLeastSamples &&
      estimate.relative_spread() <= options.target_spread) {
    return "converged";
  }
  const double spent =
      std::accumulate(contender.samples.begin(), contender.samples.end(), 0.0) / 1e6;
  if (spent >= kLeastSeconds && is_clear_loser(contender, rival)) return "slower";
  return count >= kMostSamples ||
                 (count >= options.least_samples && spent >= options.budget_seconds)
             ? "budget"
             : "";
}

}  // namespace

void race(std::vector<Contender>& contenders, const RaceOptions& options) {
  std::vector<MedianEstimate> estimates(contenders.size());
  const auto running = [](const Contender& contender) { return contender.stopped.empty(); };
  std::size_t previous = 0;
  for (int turn = 1; std::ranges::any_of(contenders, running); ++turn) {
    double best = HUGE_VAL;
    double best_without_workspace = HUGE_VAL;
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      Contender& contender = contenders[i];
      if (running(contender))
        take_turn(contender, turn, estimates[i].median, std::exchange(previous, i) != i);
      if (contender.stopped == "withdrawn") continue;
      if (running(contender)) estimates[i] = estimate_median(contender.samples);
      best = std::min(best, estimates[i].median);
      if (!contender.needs_workspace)
        best_without_workspace = std::min(best_without_workspace, estimates[i].median);
    }
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      Contender& contender = contenders[i];
      if (!running(contender)) continue;
      contender.stopped =
          reason_to_stop(contender, estimates[i], turn,
                         contender.needs_workspace ? best : best_without_workspace, options);
    }
  }
}

}  // namespace dnnbench
