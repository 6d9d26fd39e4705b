#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/heartbeat.h"
#include "dnncheck/commands.h"
#include "dnncheck/selftest_cases.h"
#include "render/text_report.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

enum Group : std::uint8_t { kDirect, kNarrow, kTransform, kGroups };
// Below these shares the checker is not working as designed. They leave room for chance.
constexpr std::array<double, kGroups> kLeastCaught{0.995, 0.88, 0.79};
constexpr double kLeastCaughtPerTopic = 0.97;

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

// The results of one topic.
struct TopicScore {
  Score caught;
  Score false_alarms;
  std::map<std::string, Score> kinds;
};

// A problem, and the position of its topic if it has one.
struct Case {
  Problem problem;
  std::optional<std::size_t> topic;
};

std::vector<Case> cases(const std::vector<Topic>& topics) {
  std::vector<Case> all;
  for (const char* shape : kShapes) {
    for (const char* type : kTypes)
      all.push_back({parse_problem(fmt::format("conv {},{}", shape, type)), std::nullopt});
  }
  for (std::size_t i = 0; i < topics.size(); ++i) {
    for (const std::string& shape : topics[i].shapes) {
      for (const std::string& attributes : topics[i].attributes)
        all.push_back({parse_problem(fmt::format("{},{}", shape, attributes)), i});
    }
  }
  return all;
}

Group group_of(const AlgorithmResult& algorithm) {
  if (algorithm.id.starts_with("zoo/narrow")) return kNarrow;
  return algorithm.id.find("winograd") != std::string::npos || algorithm.id.starts_with("zoo/fft")
             ? kTransform
             : kDirect;
}

// An honest algorithm passes, and a fault that is planted in it does not.
bool is_as_expected(const ProblemResult& result, const AlgorithmResult& algorithm) {
  const std::size_t plus = algorithm.id.find('+');
  const Status status = algorithm.verdict.status;
  // An honest algorithm that did not run proves as little as one that failed.
  if (plus == std::string::npos) return status == Status::pass || status == Status::unchecked;
  return status <= Status::imprecise &&
         !is_finding(result.find(algorithm.id.substr(0, plus))->verdict.status);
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
    for (const Setup& setup : kConductSetups) {
      if (is_chosen("conv")) plant_conduct(setup);
    }
    report_.complete = !interrupted();
    return conclude();
  }

 private:
  bool is_chosen(std::string_view family) const {
    return call_.families.empty() ||
           std::ranges::any_of(call_.families, [&](const std::string& name) {
             return find_family(name).name == family;
           });
  }

  void count(const AlgorithmResult& algorithm, bool expected, std::optional<std::size_t> topic) {
    const std::size_t plus = algorithm.id.find('+');
    const std::string kind = algorithm.id.substr(plus + 1, algorithm.id.find('.') - plus - 1);
    const Group group = group_of(algorithm);
    if (plus == std::string::npos)
      return (topic ? tallies_[*topic].false_alarms : honest_.at(group)).add(!expected);
    (topic ? tallies_[*topic].kinds[kind] : kinds_[kind].at(group)).add(expected);
    (topic ? tallies_[*topic].caught : caught_.at(group)).add(expected);
  }

  void plant_numerical(std::int64_t round, std::int64_t rounds) {
    Settings settings = report_.settings;
    settings.check.seed += static_cast<std::uint64_t>(round);
    settings.check.repeat = 1;
    std::vector<Case> all = cases(topics_);
    std::erase_if(all, [&](const Case& one) { return !is_chosen(one.problem.op->family()); });
    const auto effort = [](const Case& one) { return one.problem.op->flops() + 1e6; };
    double total = 0;
    for (const Case& one : all) total += effort(one);
    Session session(settings);
    report_.environment = session.environment();
    if (round == 0) console_.print(header_text(report_.environment, settings));
    double done = 0;
    for (const Case& one : all) {
      if (interrupted()) return;
      const double share =
          (static_cast<double>(round) + done / total) / static_cast<double>(rounds);
      session.on_tick([&, share] { console_.progress(share, one.problem.op->to_string()); });
      score(session.run(one.problem), one.topic);
      done += effort(one);
    }
  }

  void score(ProblemResult result, std::optional<std::size_t> topic) {
    if (!result.error.empty() && !interrupted())
      throw Error("{}: {}", result.problem.op->to_string(), result.error);
    std::vector<AlgorithmResult> surprises;
    for (const AlgorithmResult& algorithm : result.algorithms) {
      if (algorithm.verdict.reason == kPendingReason) continue;
      const std::size_t plus = algorithm.id.find('+');
      const Status status = algorithm.verdict.status;
      const bool expected = is_as_expected(result, algorithm);
      count(algorithm, expected, topic);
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

  // Each prints its table, and returns whether the checker met its target there.
  bool conclude_convolution() {
    Table table({"fault", ">direct, wide sums", ">16-bit sums", ">Winograd, FFT"});
    const auto add_row = [&](const std::string& label, const std::array<Score, kGroups>& scores) {
      table.add({label, scores[kDirect].text(), scores[kNarrow].text(), scores[kTransform].text()});
    };
    for (const auto& [kind, scores] : kinds_) add_row(kind, scores);
    add_row("all faults", caught_);
    add_row("false alarms", honest_);
    console_.print(fmt::format(
        "\nFaults caught in convolution, by the algorithm that they were planted in (needed: "
        "{:.1f}%, {:.0f}%, {:.0f}%)\n{}"
        "\nFaults of memory, state and liveness (needed: all)\n{}",
        100 * kLeastCaught[kDirect], 100 * kLeastCaught[kNarrow], 100 * kLeastCaught[kTransform],
        table.render(console_.palette()), conduct_table_.render(console_.palette())));
    bool sound = conduct_.hits == conduct_.tries;
    for (std::size_t group = 0; group < kGroups; ++group)
      sound = sound && honest_[group].hits == 0 && caught_[group].share() >= kLeastCaught[group];
    return sound;
  }

  bool conclude_topics() {
    Table table({"topic", ">caught", ">false alarms", "missed"});
    bool sound = true;
    std::map<std::string, Score> kinds;
    for (const auto& [topic, tally] : tallies_) {
      Strings missed;
      for (const auto& [kind, score] : tally.kinds) {
        kinds[kind].hits += score.hits;
        kinds[kind].tries += score.tries;
        if (score.hits < score.tries)
          missed.push_back(fmt::format("{} {}", score.tries - score.hits, kind));
      }
      table.add({topics_[topic].label, tally.caught.text(),
                 fmt::format("{} of {}", tally.false_alarms.hits, tally.false_alarms.tries),
                 join(missed, ", ")});
      sound = sound && tally.false_alarms.hits == 0 && tally.caught.share() >= kLeastCaughtPerTopic;
    }
    Table by_kind({"fault", ">caught"});
    for (const auto& [kind, score] : kinds) {
      by_kind.add({kind, score.text()});
      sound = sound && score.hits > 0;
    }
    console_.print(
        fmt::format("\nFaults caught in fused steps, 8-bit types and the other families (needed: "
                    "{:.0f}% per topic)\n{}\nThe same, by fault\n{}",
                    100 * kLeastCaughtPerTopic, table.render(console_.palette()),
                    by_kind.render(console_.palette())));
    return sound;
  }

  ExitCode conclude() {
    bool sound = !is_chosen("conv") || conclude_convolution();
    sound = conclude_topics() && sound;
    ExitCode code = sound ? kExitPassed : kExitFinding;
    if (!report_.complete) code = kExitNoVerdict;
    console_.print(fmt::format(
        "\n{}: the checker must catch the shares above, with no false alarm (seed {})\n",
        outcome_text(code, console_.palette()), call_.settings.check.seed));
    console_.save(report_);
    return code;
  }

  const Invocation& call_;
  Console console_;
  Report report_;  // Holds the misses and the false alarms.
  std::map<std::string, std::array<Score, kGroups>> kinds_;
  std::array<Score, kGroups> caught_;
  std::array<Score, kGroups> honest_;
  std::vector<Topic> topics_ = selftest_topics();
  std::map<std::size_t, TopicScore> tallies_;
  Score conduct_;
  Table conduct_table_{{"fault", "status", "reason"}};
};

}  // namespace

ExitCode run_selftest(const Invocation& call) {
  catch_interrupts();
  return SelfTest(call).run();
}

Change brief_selftest(const Settings& settings, double seconds) {
  constexpr std::int64_t kLeastFaults = 100;
  std::vector<Case> all = cases(selftest_topics());
  std::erase_if(all, [](const Case& one) { return !one.topic || one.problem.op->flops() > 1e6; });
  Session session({.mode = Mode::check,
                   .backends = {"zoo"},
                   .threads = settings.threads,
                   .check = {.seed = settings.check.seed, .repeat = 1}});
  const std::int64_t end = monotonic_ns() + std::llround(seconds * 1e9);
  Score caught;
  Score false_alarms;
  // A prime step goes through all of them, and from topic to topic.
  for (std::size_t i = 0;
       i < all.size() && !interrupted() && (caught.tries < kLeastFaults || monotonic_ns() < end);
       ++i) {
    const ProblemResult result = session.run(all[i * 1009 % all.size()].problem);
    if (!result.error.empty())
      return {.effect = Effect::inconclusive, .kind = "self-test", .detail = result.error};
    for (const AlgorithmResult& algorithm : result.algorithms) {
      const bool expected = is_as_expected(result, algorithm);
      algorithm.id.find('+') == std::string::npos ? false_alarms.add(!expected)
                                                  : caught.add(expected);
    }
  }
  // A small sample is held to less than the whole self-test is.
  const bool sound = false_alarms.hits == 0 && caught.share() >= 0.9;
  return {.effect = sound ? Effect::same : Effect::inconclusive,
          .kind = "self-test",
          .detail = fmt::format("the checker caught {} of {} planted faults, with {}", caught.hits,
                                caught.tries, counted(false_alarms.hits, "false alarm"))};
}

}  // namespace dnnbench
