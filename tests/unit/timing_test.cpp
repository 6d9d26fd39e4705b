// All on made-up durations; no test reads a clock.
#include <gmock/gmock.h>

#include "core/fill.h"
#include "timing/race.h"
#include "timing/statistics.h"

namespace dnnbench {
namespace {

double noise(std::int64_t index) { return random_bits(1, index) * 0x1p-32 - 0.5; }

// A machine that slows down by `drift` with every launch, whoever makes it.
struct Machine {
  double drift = 0;
  double jitter = 0;
  std::int64_t launches = 0;

  Contender contender(double microseconds) {
    return {.measure = [this, microseconds](int warm_ups, int samples) {
      launches += warm_ups;
      std::vector<double> durations(samples);
      for (double& duration : durations) {
        ++launches;
        duration =
            microseconds * (1 + drift * static_cast<double>(launches) + jitter * noise(launches));
      }
      return durations;
    }};
  }
};

TEST(Statistics, TheIntervalHoldsTheMedianNineteenTimesInTwenty) {
  for (const int count : {6, 10, 25, 200}) {
    int held = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      std::vector<double> samples(count);
      for (int i = 0; i < count; ++i) samples[i] = noise(trial * 1000 + i);
      const MedianEstimate estimate = estimate_median(samples);
      held += estimate.low <= 0 && estimate.high >= 0 ? 1 : 0;
    }
    EXPECT_GE(held, 3780) << count;
    EXPECT_LE(held, 3995) << count;
  }
}

TEST(Statistics, TiesNeedOverlapOrNearEquality) {
  EXPECT_TRUE(is_tie({100, 95, 105}, {108, 104, 112}));
  EXPECT_TRUE(is_tie({100, 100, 100}, {100.9, 100.9, 100.9}));
  EXPECT_FALSE(is_tie({100, 99, 101}, {103, 102, 104}));
}

TEST(Race, StopsLosersEarlyButTimesTheDefaultAndTheBestWithoutWorkspaceInFull) {
  Machine machine{.jitter = 0.05};
  std::vector contenders{machine.contender(100), machine.contender(300), machine.contender(300),
                         machine.contender(300)};
  contenders[2].full = true;
  contenders[3].needs_workspace = false;
  race(contenders, {.target_spread = 0.005});
  EXPECT_EQ(contenders[1].stopped, "slower");
  EXPECT_LT(contenders[1].samples.size(), 10);
  for (const int i : {0, 2, 3}) {
    EXPECT_EQ(contenders[i].stopped, "converged");
    EXPECT_LE(estimate_median(contenders[i].samples).relative_spread(), 0.005);
  }
}

TEST(Race, WarmsUpAgainOnlyAfterAnotherContender) {
  const auto untimed_launches_each = [](std::size_t count) {
    Machine machine{.jitter = 0.5};
    std::vector contenders(count, machine.contender(5000));
    for (Contender& contender : contenders) contender.settling_launches = 16;
    race(contenders, {});
    for (const Contender& contender : contenders) machine.launches -= std::ssize(contender.samples);
    return static_cast<std::size_t>(machine.launches) / count;
  };
  EXPECT_LT(untimed_launches_each(1), 10);
  EXPECT_GT(untimed_launches_each(2), 40);
}

TEST(Race, DriftReachesEqualContendersAlike) {
  Machine machine{.drift = 1e-4, .jitter = 0.02};
  std::vector contenders{machine.contender(1000), machine.contender(1000)};
  race(contenders, {});
  EXPECT_NEAR(
      estimate_median(contenders[1].samples).median / estimate_median(contenders[0].samples).median,
      1, 0.01);
}

TEST(Race, NoisyContendersStopAtTheBudgetAndFailedOnesAreDropped) {
  Machine machine{.jitter = 1};
  std::vector contenders{machine.contender(10'000),
                         Contender{.measure = [](int, int) { return std::vector<double>{}; }}};
  race(contenders, {.budget_seconds = 0.2});
  EXPECT_EQ(contenders[0].stopped, "budget");
  EXPECT_LT(contenders[0].samples.size(), 30);
  EXPECT_EQ(contenders[1].stopped, "withdrawn");
}

}  // namespace
}  // namespace dnnbench
