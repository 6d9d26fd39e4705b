// The gate's statistics, on seeded samples with noise between processes and disturbed rounds.
#include <gmock/gmock.h>

#include "gate/compare.h"
#include "gate/slowdown.h"
#include "run/rounds.h"
#include "run/settle.h"

namespace dnnbench {
namespace {

struct Machine {
  double deviation = 0.02;  // Between processes.
  double speed = 1;         // Scales the kernels and the yardstick alike.
  double far_share = 0;     // Of rounds with threads far apart, which costs the kernels 40%.
};

class Simulation {
 public:
  explicit Simulation(std::int64_t problems = 10) {
    for (std::int64_t i = 1; i <= problems; ++i)
      problems_.push_back(parse_problem(fmt::format("softmax c{}", i)));
  }

  Round round(const Machine& machine, double factor) {
    const bool far = uniform() < machine.far_share;
    const double level = 100 * factor * machine.speed * std::exp(machine.deviation * normal()) *
                         (uniform() < 0.05 ? 1.5 : 1) * (far ? 1.4 : 1);
    return {{level * 0.99, level, level * 1.2},
            {140 * machine.speed * std::exp(0.01 * normal()), far ? 0.44 : 0.21}};
  }

  // `slowdown` is that of the first problem.
  Report report(const Machine& machine, double slowdown = 1, int rounds = 10) {
    Report made{.complete = true, .settings = {.rounds = rounds}};
    for (const Problem& problem : problems_) {
      const double factor = made.results.empty() ? slowdown : 1;
      Timing time;
      time.add_rounds({.rounds = {round(machine, factor)}});
      ProblemResult& result = made.results.emplace_back(
          ProblemResult{.problem = problem,
                        .algorithms = {{.id = "x/y", .verdict = {Status::pass}, .time = time}},
                        .default_choice = "x/y"});
      rank(result);
      while (!lacking_rounds(result, rounds).empty()) extend(result, round(machine, factor));
    }
    return made;
  }

  // The outcomes of 200 gates that measure their suspects again.
  std::map<ExitCode, int> outcomes(const Machine& machine, double slowdown, bool paired) {
    std::map<ExitCode, int> counts;
    const GateOptions options{.paired = paired};
    for (int trial = 0; trial < 200; ++trial) {
      Report old = report(machine);
      Report now = report(machine, slowdown);
      settle(old, now, options, [&](const std::vector<std::size_t>& suspects) {
        for (const std::size_t i : suspects) {
          if (paired) extend(old.results[i], round(machine, 1));
          extend(now.results[i], round(machine, i == 0 ? slowdown : 1));
        }
      });
      now.comparison = compare(old, "old", now, "new", options);
      ++counts[exit_code(now)];
    }
    return counts;
  }

 private:
  static void extend(ProblemResult& result, const Round& round) {
    if (auto& time = result.algorithms.front().time) time->add_rounds({.rounds = {round}});
  }
  double uniform() { return random_bits(6, draws_++) * 0x1p-32; }
  double normal() {
    double sum = -6;
    for (int i = 0; i < 12; ++i) sum += uniform();
    return sum;
  }

  std::vector<Problem> problems_;
  std::int64_t draws_ = 0;
};

Change first_change(const Report& old, const Report& now) {
  return compare(old, "old", now, "new", {}).changes.front();
}

TEST(Gate, StudentsTailMatchesTheTables) {
  EXPECT_NEAR(t_tail(6.314, 1), 0.05, 1e-5);
  EXPECT_NEAR(t_tail(2.920, 2), 0.05, 1e-5);
  EXPECT_NEAR(t_tail(3.365, 5), 0.01, 1e-5);
  EXPECT_NEAR(t_tail(4.144, 10), 0.001, 1e-6);
  EXPECT_NEAR((Slowdown{.error = 2, .freedom = 30}).margin(0.025), 2 * 2.042, 2e-3);
}

TEST(Gate, IdenticalBuildsDoNotFail) {
  for (const bool paired : {false, true}) {
    auto counts = Simulation().outcomes({}, 1, paired);
    EXPECT_EQ(counts[kExitFinding], 0) << paired;
    EXPECT_LE(counts[kExitNoVerdict], 10) << paired;
  }
}

TEST(Gate, CatchesSevenPercentInPairsAndFifteenWithout) {
  EXPECT_GE(Simulation().outcomes({}, 1.07, true)[kExitFinding], 196);
  EXPECT_GE(Simulation().outcomes({}, 1.15, false)[kExitFinding], 196);
}

TEST(Gate, ASignificantSlowdownBelowTheThresholdPasses) {
  EXPECT_GE(Simulation().outcomes({.deviation = 0.005}, 1.03, true)[kExitPassed], 196);
}

TEST(Gate, HeavyNoiseIsInconclusiveAndNeitherPassesNorFails) {
  EXPECT_GE(Simulation().outcomes({.deviation = 0.2}, 1, false)[kExitNoVerdict], 196);
}

TEST(Gate, ManyComparisonsRaiseNoFalseFailure) {
  Simulation simulation(5000);
  const ReportChanges found = compare(simulation.report({.deviation = 0.04}), "old",
                                      simulation.report({.deviation = 0.04}, 2), "new", {});
  EXPECT_EQ(found.count(Effect::fails), 1);
  EXPECT_EQ(found.changes.front().problem, "softmax n1c1,f32,fwd");
}

TEST(Gate, TellsASlowerMachineFromASlowerKernel) {
  Simulation simulation(1);
  const Report old = simulation.report({});
  EXPECT_EQ(first_change(old, simulation.report({.speed = 1.2})).kind, "slower machine");
  EXPECT_EQ(first_change(old, simulation.report({.far_share = 1})).kind, "slower machine");
  EXPECT_EQ(first_change(old, simulation.report({.speed = 1.2}, 1.3)).kind, "slower kernel");
  EXPECT_EQ(first_change(old, simulation.report({.speed = 0.85}, 1.17)).kind, "faster machine");
  EXPECT_EQ(first_change(old, simulation.report({}, 0.7)).kind, "faster");
}

TEST(Gate, ComparesOnlyRoundsWithTheMachineInTheSameState) {
  Simulation simulation(1);
  const Report old = simulation.report({.far_share = 0.2}, 1, 30);
  EXPECT_EQ(first_change(old, simulation.report({.far_share = 0.7}, 1, 30)).effect, Effect::same);
  EXPECT_EQ(first_change(old, simulation.report({.far_share = 0.7}, 1.2, 30)).effect,
            Effect::fails);
}

TEST(Gate, OneRoundProvesOnlyAGrossSlowdown) {
  Simulation simulation(1);
  const Report old = simulation.report({.deviation = 0}, 1, 1);
  EXPECT_EQ(first_change(old, old).kind, "too few rounds");
  EXPECT_EQ(first_change(old, simulation.report({}, 3, 1)).effect, Effect::fails);
}

}  // namespace
}  // namespace dnnbench
