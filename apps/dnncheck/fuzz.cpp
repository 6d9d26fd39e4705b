#include <map>
#include <set>
#include <utility>

#include "core/heartbeat.h"
#include "dnncheck/commands.h"
#include "render/text_report.h"
#include "run/interrupt.h"
#include "run/shrink.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kDefaultCount = 1000;
// One fault tends to fail many problems and algorithms, and each shrinking costs hundreds of runs.
constexpr int kShrinksPerFault = 3;
constexpr std::int64_t kShrinkNs = 60'000'000'000;

// A family, and one value from each list of the sweep.
struct Theme {
  const Family* family;
  Overrides overrides;
};

std::vector<Overrides> combinations(const Sweep& sweep) {
  std::vector<Overrides> all(1);
  for (const auto& [values, field] : {std::pair{&sweep.dtypes, &Overrides::dtype},
                                      {&sweep.layouts, &Overrides::layout},
                                      {&sweep.passes, &Overrides::pass},
                                      {&sweep.batches, &Overrides::batch}}) {
    if (values->empty()) continue;
    for (const Overrides& base : std::exchange(all, {})) {
      for (const std::string& value : *values)
        all.emplace_back(base).*field = value == "all" ? "" : lower_case(value);
    }
  }
  return all;
}

// Each combination goes to the families that can take it, and is bad input if none can.
std::vector<Theme> themes_of(const Invocation& call) {
  std::vector<const Family*> chosen;
  for (const std::string& name : call.families) chosen.push_back(&find_family(name));
  for (const Family& family : families()) {
    if (call.families.empty()) chosen.push_back(&family);
  }
  std::vector<Theme> themes;
  for (const Overrides& overrides : combinations(call.sweep)) {
    Strings refusals;
    for (const Family* family : chosen) {
      try {
        random_problem(*family, 0, 0, overrides);
        themes.push_back({family, overrides});
      } catch (const InputError& error) {
        refusals.push_back(fmt::format("{}: {}", family->name, error.what()));
      }
    }
    if (refusals.size() == chosen.size()) throw InputError("{}", refusals.front());
  }
  return themes;
}

class Fuzzer {
 public:
  explicit Fuzzer(const Invocation& call)
      : call_(call), themes_(themes_of(call)), console_(call), session_(call.settings) {
    report_.environment = session_.environment();
    report_.settings = call.settings;
  }

  ExitCode run() {
    console_.print(header_text(report_.environment, call_.settings));
    session_.on_tick([this] {
      console_.progress(share_done(),
                        counted(problems_, "problem") + ", " + counted(failed_, "failure"));
    });
    while (share_done() < 1 && !interrupted()) {
      const Theme& theme = themes_.begin()[problems_ % std::ssize(themes_)];
      const Problem problem =
          random_problem(*theme.family, call_.settings.check.seed, problems_, theme.overrides);
      session_.require_room_for(problem);
      record(session_.run(problem));
    }
    report_.complete = !interrupted();
    return conclude();
  }

 private:
  double share_done() const {
    const double by_time =
        call_.seconds ? static_cast<double>(monotonic_ns() - started_ns_) / 1e9 / *call_.seconds
                      : 0;
    if (call_.seconds && !call_.count) return by_time;
    return std::max(by_time, static_cast<double>(problems_) /
                                 static_cast<double>(call_.count.value_or(kDefaultCount)));
  }

  void record(const ProblemResult& result) {
    if (interrupted() && !result.has_finding()) return;
    ++problems_;
    answered_ += result.any(Status::pass) ? 1 : 0;
    failed_ += result.has_finding() ? 1 : 0;
    if (!result.error.empty()) ++unfinished_;
    if (result.has_finding() || !result.error.empty()) report_.results.push_back(result);
    if (call_.verbose || !result.error.empty())
      console_.print(result_text(result, call_.settings, console_.palette(), false));
    bool shrunk = false;
    for (const AlgorithmResult& algorithm : result.algorithms) {
      passes_ += algorithm.verdict.status == Status::pass ? 1 : 0;
      if (!is_finding(algorithm.verdict.status)) continue;
      const int seen = ++faults_[{algorithm.id, algorithm.verdict.status}];
      if (seen > kShrinksPerFault || shrunk || interrupted()) continue;
      investigate(result, algorithm);
      shrunk = true;
    }
  }

  void investigate(const ProblemResult& result, const AlgorithmResult& fault) {
    console_.print(fmt::format("\n{} is {} on {}", fault.id, name(fault.verdict.status),
                               result.problem.op->to_string()));
    Settings alone = call_.settings;
    alone.algos = {fault.id};
    ProblemResult minimal = shrink(alone, result, fault, monotonic_ns() + kShrinkNs);
    minimal.problem.name = "minimal";
    if (!minimal_.insert(fault.id + minimal.problem.op->to_string()).second)
      return console_.print(", which shrinks to the same as before\n");
    console_.print(", which shrinks to:" +
                   result_text(minimal, call_.settings, console_.palette(), false));
    if (!fails_alike(Session(alone).run(minimal.problem), fault) && !interrupted()) {
      console_.print(fmt::format(
          "  It did not recur in a new process, so it is flaky or depends on earlier problems; "
          "--count {} repeats those.\n",
          problems_));
    }
    report_.results.push_back(std::move(minimal));
  }

  ExitCode conclude() {
    Table table({"status", "algorithm", ">problems"});
    for (const auto& [fault, count] : faults_)
      table.add(
          {{std::string(name(fault.second)), Colour::red}, fault.first, std::to_string(count)});
    if (!faults_.empty()) console_.print("\n" + table.render(console_.palette()));
    ExitCode code =
        report_.complete && answered_ > 0 && unfinished_ == 0 ? kExitPassed : kExitNoVerdict;
    if (failed_ > 0) code = kExitFinding;
    console_.print(fmt::format(
        "\n{}: {} from seed {}; {} had a passing algorithm and {} a finding; {} passed{}\n",
        outcome_text(code, console_.palette()), counted(problems_, "random problem"),
        call_.settings.check.seed, answered_, failed_, counted(passes_, "check"),
        report_.complete ? "" : "; the run is incomplete"));
    console_.save(report_);
    return code;
  }

  const Invocation& call_;
  std::vector<Theme> themes_;
  Console console_;
  Session session_;
  Report report_;
  std::int64_t started_ns_ = monotonic_ns();
  std::int64_t problems_ = 0;
  std::int64_t answered_ = 0;
  std::int64_t failed_ = 0;
  std::int64_t unfinished_ = 0;
  std::int64_t passes_ = 0;
  std::map<std::pair<std::string, Status>, int> faults_;
  std::set<std::string> minimal_;
};

}  // namespace

ExitCode run_fuzz(const Invocation& call) {
  catch_interrupts();
  return Fuzzer(call).run();
}

}  // namespace dnnbench
