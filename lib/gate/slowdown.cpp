#include "gate/slowdown.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dnnbench {
namespace {

// What processes are taken to differ by, where too few rounds tell.
constexpr double kPresumedDeviation = 0.04;
// What two runs differ by in ways that neither's rounds nor the yardstick show.
constexpr double kDrift = 0.01;
// A time that varies from round to round depends on its neighbours, and so drifts with them too.
constexpr double kDriftPerDeviation = 0.6;
constexpr double kPairedDrift = 0.002;
// A barrier takes twice as long across chiplets, and far longer on a contended core.
constexpr double kAlikeBarriers = 1.3;
constexpr std::size_t kLeastAlikeRounds = 4;

struct Location {
  double value = 0;
  double variance = 0;  // Of that value.
  double freedom = 1;
};

// The 20% trimmed mean with Yuen's variance, so that a few disturbed rounds move neither.
Location locate(std::vector<double> values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const std::ptrdiff_t cut = std::ssize(values) / 5 + (values.size() == 4 ? 1 : 0);
  const double kept = count - 2 * static_cast<double>(cut);
  const double value = std::reduce(values.begin() + cut, values.end() - cut) / kept;
  if (kept < 3) return {value, kPresumedDeviation * kPresumedDeviation / count, 5};
  const double least = values.begin()[cut];
  const double most = values.rbegin()[cut];
  for (double& one : values) one = std::clamp(one, least, most);
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double one : values) squares += (one - mean) * (one - mean);
  return {value, squares / (kept * (kept - 1)), kept - 1};
}

using Rounds = std::vector<const Round*>;

Rounds all_of(const Timing& time) {
  Rounds rounds;
  for (const Round& round : time.rounds) rounds.push_back(&round);
  return rounds;
}

double log_median(const Round& round) { return std::log(estimate_median(round.samples_us).median); }

Location locate_times(const Rounds& rounds) {
  std::vector<double> logs;
  for (const Round* round : rounds) logs.push_back(log_median(*round));
  return locate(logs);
}

// 0 unless both have that yardstick.
double machine_change(const Rounds& old, const Rounds& now,
                      std::optional<double> Yardstick::* which) {
  std::array<std::vector<double>, 2> logs;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Round* round : side == 0 ? old : now) {
      if (const auto& time = round->yardstick.*which) logs.at(side).push_back(std::log(*time));
    }
  }
  return logs[0].empty() || logs[1].empty() ? 0 : locate(logs[1]).value - locate(logs[0]).value;
}

Rounds near(Rounds rounds, const Round& anchor) {
  std::erase_if(rounds, [&](const Round* round) {
    const auto& own = round->yardstick.barrier_us;
    const auto& other = anchor.yardstick.barrier_us;
    return own && other && std::max(*own / *other, *other / *own) > kAlikeBarriers;
  });
  return rounds;
}

// Keeps the rounds of the machine's state that both know best. False if they share none.
bool keep_alike(Rounds& old, Rounds& now) {
  std::pair<Rounds, Rounds> chosen;
  double least_variance = HUGE_VAL;
  for (const Round* anchor : old) {
    std::pair alike{near(old, *anchor), near(now, *anchor)};
    if (alike.first.size() < std::min(kLeastAlikeRounds, old.size()) ||
        alike.second.size() < std::min(kLeastAlikeRounds, now.size()))
      continue;
    const double variance =
        1 / static_cast<double>(alike.first.size()) + 1 / static_cast<double>(alike.second.size());
    if (variance < least_variance) chosen = std::move(alike);
    least_variance = std::min(least_variance, variance);
  }
  if (!chosen.first.empty()) std::tie(old, now) = chosen;
  return !chosen.first.empty();
}

// Welch's degrees of freedom, with the drift as a known part.
void set_error(Slowdown& slowdown, const std::vector<Location>& parts, double drift) {
  double variance = drift * drift;
  double uncertainty = 0;
  for (const Location& part : parts) {
    variance += part.variance;
    uncertainty += part.variance * part.variance / part.freedom;
  }
  slowdown.error = std::sqrt(variance);
  slowdown.freedom = std::clamp(variance * variance / std::max(uncertainty, 1e-30), 1.0, 60.0);
}

}  // namespace

// The finite series for whole degrees of freedom.
double t_tail(double t, int freedom) {
  const double angle = std::atan(t / std::sqrt(freedom));
  const bool odd = freedom % 2 == 1;
  double term = odd ? std::cos(angle) : 1;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= std::cos(angle) * std::cos(angle) * (power + 1) / (power + 2);
  }
  return (1 -
          (odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum)) /
         2;
}

double Slowdown::margin(double chance) const {
  static thread_local std::map<std::pair<int, double>, double> quantiles;
  const auto [known, added] = quantiles.try_emplace({static_cast<int>(freedom), chance}, 0);
  for (int power = 30; added && power > -14; --power) {
    const double step = std::ldexp(1.0, power);
    if (t_tail(known->second + step, known->first.first) > chance) known->second += step;
  }
  return known->second * error;
}

Slowdown unpaired_slowdown(const Timing& old, const Timing& now) {
  Rounds before = all_of(old);
  Rounds after = all_of(now);
  Slowdown slowdown{.alike = keep_alike(before, after),
                    .old_rounds = std::ssize(before),
                    .new_rounds = std::ssize(after)};
  const std::vector parts{locate_times(before), locate_times(after)};
  slowdown.old_us = std::exp(parts[0].value);
  slowdown.new_us = std::exp(parts[1].value);
  slowdown.estimate = parts[1].value - parts[0].value;
  const double deviation = std::sqrt((parts[0].variance * static_cast<double>(before.size()) +
                                      parts[1].variance * static_cast<double>(after.size())) /
                                     2);
  set_error(slowdown, parts, std::hypot(kDrift, kDriftPerDeviation * deviation));
  // A kernel follows the yardstick anywhere from not at all to fully.
  const double arithmetic = machine_change(before, after, &Yardstick::arithmetic_us);
  const double barrier = slowdown.alike ? 0 : machine_change(before, after, &Yardstick::barrier_us);
  slowdown.least_machine = std::min({arithmetic, barrier, 0.0});
  slowdown.most_machine = std::max({arithmetic, barrier, 0.0});
  return slowdown;
}

Slowdown paired_slowdown(const Timing& old, const Timing& now) {
  std::ptrdiff_t pairs = std::min(std::ssize(old.rounds), std::ssize(now.rounds));
  if (pairs > 3) --pairs;  // The first rounds lie a whole race apart.
  std::vector<double> before;
  std::vector<double> differences;
  for (std::ptrdiff_t i = 0; i < pairs; ++i) {
    before.push_back(log_median(old.rounds.rbegin()[i]));
    differences.push_back(log_median(now.rounds.rbegin()[i]) - before.back());
  }
  const Location difference = locate(differences);
  const double base = locate(before).value;
  Slowdown slowdown{.old_us = std::exp(base),
                    .new_us = std::exp(base + difference.value),
                    .estimate = difference.value,
                    .old_rounds = pairs,
                    .new_rounds = pairs};
  set_error(slowdown, {difference}, kPairedDrift);
  return slowdown;
}

double standard_error(const Timing& time) {
  Rounds rounds = all_of(time);
  Rounds same = rounds;
  keep_alike(rounds, same);
  return std::sqrt(locate_times(rounds).variance);
}

}  // namespace dnnbench
