#include <algorithm>
#include <array>
#include <map>

#include "dnncheck/commands.h"
#include "report/text_report.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

// Sums of 9 to 401,408 terms, in all three passes.
constexpr std::array kShapes{"n1c1h16k16r3p1",
                             "n64c64w1k32s1",
                             "n2c16h8k16r3p1",
                             "n2c64h8k16r3p1",
                             "n32c1000w1k32s1",
                             "n2c512h8k16r3p1",
                             "n2c16h8k64r3p1,bwd-data",
                             "n2c16h9k512r3p1u2,bwd-data",
                             "n8c4h28k16r3p1,bwd-filter",
                             "n32c16384w1k32s1",
                             "n32c2h56k16r3p1,bwd-filter",
                             "n128c2h56k16r3p1,bwd-filter"};
constexpr std::array kTypes{"f64", "f32", "tf32", "f16", "bf16", "f16,acc=f16", "bf16,acc=bf16"};

enum Group : std::uint8_t { kDirect, kNarrow, kTransform, kGroups };
// Below these shares the checker is not working as designed. They leave room for chance.
constexpr std::array<double, kGroups> kLeastCaught{0.995, 0.88, 0.79};

// A fault that takes more than the usual check of a small problem to show.
struct Setup {
  std::string_view fault;
  std::string_view spec = "n2c19h9k8r3p1";
  void (*adjust)(Settings&) = [](Settings&) {};
};

constexpr std::array kConductSetups{
    Setup{"write-before-output"},
    Setup{"write-after-output"},
    Setup{"write-before-workspace"},
    Setup{"read-after-input"},
    Setup{"changed-input"},
    Setup{"needs-zeroed-workspace"},
    Setup{"flaky"},
    Setup{"varying-bits"},
    Setup{"skips-repeated-work"},
    Setup{"crash"},
    Setup{.fault = "hang", .adjust = [](Settings& settings) { settings.timeout_seconds = 1; }},
    Setup{.fault = "state-builds-up",
          .adjust =
              [](Settings& settings) {
                settings.mode = Mode::bench;
                settings.check.repeat = 1;
              }},
    Setup{.fault = "needs-alignment",
          .adjust = [](Settings& settings) { settings.check.misalign = true; }},
    Setup{"past-batch-65535", "n65537c3w4k2s1",
          [](Settings& settings) { settings.check.reference_gflop = 1e-6; }}};

struct Score {
  std::int64_t hits = 0;
  std::int64_t tries = 0;

  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++tries;
  }
  double share() const { return static_cast<double>(hits) / static_cast<double>(tries); }
  std::string text() const {
    return tries > 0 ? fmt::format("{:.1f}% of {:<5}", 100 * share(), tries) : "";
  }
};

Group group_of(const AlgorithmResult& algorithm) {
  if (algorithm.id.starts_with("zoo/narrow")) return kNarrow;
  return algorithm.id.find("winograd") != std::string::npos || algorithm.id.starts_with("zoo/fft")
             ? kTransform
             : kDirect;
}

class SelfTest {
 public:
  explicit SelfTest(const Invocation& call)
      : call_(call), console_(call), report_{.settings = call.settings} {
    report_.settings.backends = {"zoo"};
  }

  ExitCode run() {
    const std::int64_t rounds = call_.count.value_or(1);
    for (std::int64_t round = 0; round < rounds && !interrupted(); ++round)
      plant_numerical(round, rounds);
    for (const Setup& setup : kConductSetups) plant_conduct(setup);
    report_.complete = !interrupted();
    return conclude();
  }

 private:
  void plant_numerical(std::int64_t round, std::int64_t rounds) {
    Settings settings = report_.settings;
    settings.check.seed += static_cast<std::uint64_t>(round);
    settings.check.repeat = 1;
    std::vector<Problem> problems;
    double total = 0;
    for (const char* shape : kShapes) {
      for (const char* type : kTypes) {
        total += problems.emplace_back(parse_problem(fmt::format("conv {},{}", shape, type)))
                     .op->flops();
      }
    }
    Session session(settings);
    report_.environment = session.environment();
    if (round == 0) console_.print(header_text(report_.environment, settings));
    double done = 0;
    for (const Problem& problem : problems) {
      if (interrupted()) return;
      const double share =
          (static_cast<double>(round) + done / total) / static_cast<double>(rounds);
      session.on_tick([&, share] { console_.progress(share, problem.op->to_string()); });
      score(session.run(problem));
      done += problem.op->flops();
    }
  }

  void score(ProblemResult result) {
    if (!result.error.empty() && !interrupted())
      throw Error("{}: {}", result.problem.op->to_string(), result.error);
    std::vector<AlgorithmResult> surprises;
    for (const AlgorithmResult& algorithm : result.algorithms) {
      if (algorithm.verdict.reason == kPendingReason) continue;
      const std::size_t plus = algorithm.id.find('+');
      const Status status = algorithm.verdict.status;
      // An honest algorithm that did not run proves as little as one that failed.
      bool expected = status == Status::pass || status == Status::unchecked;
      if (plus == std::string::npos) {
        honest_.at(group_of(algorithm)).add(!expected);
      } else {
        expected = status <= Status::imprecise &&
                   !is_finding(result.find(algorithm.id.substr(0, plus))->verdict.status);
        kinds_[algorithm.id.substr(plus + 1, algorithm.id.find('.') - plus - 1)]
            .at(group_of(algorithm))
            .add(expected);
        caught_.at(group_of(algorithm)).add(expected);
      }
      if (expected) continue;
      surprises.push_back(algorithm);
      if (call_.verbose || plus == std::string::npos) {
        console_.print(fmt::format("{} ({}): {}\n",
                                   plus == std::string::npos ? "false alarm" : "missed",
                                   name(status), algorithm.rerun));
      }
    }
    result.algorithms = std::move(surprises);
    result.default_choice.clear();
    if (!result.algorithms.empty()) report_.results.push_back(std::move(result));
  }

  void plant_conduct(const Setup& setup) {
    if (interrupted()) return;
    Settings settings = report_.settings;
    const std::string id = fmt::format("zoo/direct+{}", setup.fault);
    settings.algos = {"zoo/direct", id};
    setup.adjust(settings);
    ProblemResult result = Session(settings).run(parse_problem(fmt::format("conv {}", setup.spec)));
    if (interrupted()) return;
    const AlgorithmResult* const planted = result.find(id);
    if (planted == nullptr) throw Error("{} did not run: {}", id, result.error);
    const bool caught = is_finding(planted->verdict.status) && result.any(Status::pass);
    conduct_.add(caught);
    conduct_table_.add({std::string(setup.fault),
                        {caught ? std::string(name(planted->verdict.status)) : "missed",
                         caught ? Colour::green : Colour::red},
                        planted->verdict.reason.substr(0, planted->verdict.reason.find(';'))});
    if (!caught) report_.results.push_back(std::move(result));
  }

  ExitCode conclude() {
    Table table({"fault", ">direct, wide sums", ">16-bit sums", ">Winograd, FFT"});
    const auto add_row = [&](const std::string& label, const std::array<Score, kGroups>& scores) {
      table.add({label, scores[kDirect].text(), scores[kNarrow].text(), scores[kTransform].text()});
    };
    for (const auto& [kind, scores] : kinds_) add_row(kind, scores);
    add_row("all faults", caught_);
    add_row("false alarms", honest_);
    console_.print(
        fmt::format("\nFaults caught, by the algorithm that they were planted in\n{}\nFaults of "
                    "memory, state and liveness\n{}",
                    table.render(console_.palette()), conduct_table_.render(console_.palette())));
    bool sound = conduct_.hits == conduct_.tries;
    for (std::size_t group = 0; group < kGroups; ++group) {
      sound = sound && honest_[group].hits == 0 && caught_[group].share() >= kLeastCaught[group];
    }
    ExitCode code = sound ? kExitPassed : kExitFinding;
    if (!report_.complete) code = kExitNoVerdict;
    console_.print(fmt::format(
        "\n{}: the checker must catch {:.1f}%, {:.0f}% and {:.0f}% in these columns and all of the "
        "second "
        "table, with no false alarm (seed {})\n",
        outcome_text(code, console_.palette()), 100 * kLeastCaught[kDirect],
        100 * kLeastCaught[kNarrow], 100 * kLeastCaught[kTransform], call_.settings.check.seed));
    console_.save(report_);
    return code;
  }

  const Invocation& call_;
  Console console_;
  Report report_;  // Holds the misses and the false alarms.
  std::map<std::string, std::array<Score, kGroups>> kinds_;
  std::array<Score, kGroups> caught_;
  std::array<Score, kGroups> honest_;
  Score conduct_;
  Table conduct_table_{{"fault", "status", "reason"}};
};

}  // namespace

ExitCode run_selftest(const Invocation& call) {
  catch_interrupts();
  return SelfTest(call).run();
}

}  // namespace dnnbench
