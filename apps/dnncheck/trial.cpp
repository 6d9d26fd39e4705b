#include "dnncheck/trial.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/heartbeat.h"
#include "gate/compare.h"
#include "gate/known_failures.h"
#include "run/interrupt.h"
#include "run/peaks.h"
#include "run/session.h"

namespace dnnbench {
namespace {

// A device that fails everything ends its checks here.
constexpr std::size_t kMostFailures = 1000;
constexpr std::size_t kMostSoaks = 4;
// Problems take turns in a long soak, and what each turn finds is saved.
constexpr double kLongestTurnSeconds = 30;

void extend(Soak& whole, Soak turn) {
  if (turn.hash != whole.hash) {
    ++turn.changed;
    turn.changes.insert(turn.changes.begin(), {utc_now(), 0, "other bits than in its first turn"});
  }
  for (Corruption& change : turn.changes) {
    change.launch += whole.launches;
    if (whole.changes.size() < kKeptCorruptions) whole.changes.push_back(std::move(change));
  }
  whole.launches += turn.launches;
  whole.busy_us += turn.busy_us;
  whole.changed += turn.changed;
  whole.finished &= turn.finished;
}

class Examiner {
 public:
  Examiner(const TrialPlan& plan, Trial& trial)
      : plan_(plan), trial_(trial), record_(trial.record), settings_(plan.settings) {
    settings_.device = record_.index;
  }

  void run(FuzzPace& pace) {
    std::optional<Session> session(settings_);
    identify(*session);
    for (const Problem& problem : plan_.problems) {
      const ProblemResult result = examine(*session, problem);
      if (result.any(Status::pass)) answered_.push_back(problem);
      if (has_answer(result, Mode::check) || result.has_finding()) {
        ++record_.answered;
      } else if (plan_.own_problems && goes_on()) {
        record_.own_reasons.push_back({Effect::inconclusive, "not run", problem.op->to_string(), "",
                                       "", "no algorithm passed, or there was no room for it"});
      }
    }
    // One worker at a time holds the device.
    session->end_worker();
    measure_peaks();
    fuzz(*session, pace);
    session->end_worker();
    soak();
    if (interrupted()) throw Error("the run was interrupted");
    record_.after = session->telemetry();
    keep_worst(record_.loaded, {.readings = errors_in(record_.after)});
    record_.complete = record_.error.empty();
  }

 private:
  static std::map<std::string, double> errors_in(Telemetry telemetry) {
    std::erase_if(telemetry.readings,
                  [](const auto& entry) { return !entry.first.starts_with("ecc"); });
    return telemetry.readings;
  }

  void identify(Session& session) {
    if (interrupted()) throw Error("the run was interrupted");
    const Environment& environment = trial_.environment = session.environment();
    if (environment.devices.size() != 1)
      throw InputError("the backends {} are not of one device", join(settings_.backends, ", "));
    const DeviceInfo& device = environment.devices.front();
    record_.name = devices_text(environment);
    // The reference's BLAS has no part in what an accelerator computes.
    Environment tested = environment;
    std::erase_if(tested.libraries,
                  [&](const LibraryInfo& one) { return one.backend.empty() && !device.is_host; });
    record_.software =
        libraries_text(tested) + (device.driver.empty() ? "" : ", driver " + device.driver);
    record_.processors = device.processors;
    record_.before = session.telemetry();
    plan_.on_news(record_);
  }

  bool goes_on() const { return !interrupted() && record_.failures.size() < kMostFailures; }

  // A device need not run every problem, nor have room for it.
  ProblemResult examine(Session& session, const Problem& problem, const Request& request = {}) {
    if (!goes_on()) return {};
    const bool soaks = request.task == Task::soak;
    const std::int64_t position = soaks ? 0 : record_.problems++;
    try {
      session.require_room_for(problem);
    } catch (const InputError&) {
      return {};
    }
    const std::size_t earlier = record_.failures.size();
    ProblemResult result = session.run(problem, request);
    excuse(result, plan_.known);
    if (!result.error.empty()) record_.error = result.error;
    for (const AlgorithmResult& algorithm : result.algorithms) {
      const Verdict& verdict = algorithm.verdict;
      record_.passes += verdict.status == Status::pass ? 1 : 0;
      const auto is_same = [&](const Failure& other) {
        return other.algorithm == algorithm.id && other.problem == problem.op->to_string() &&
               other.status == name(verdict.status);
      };
      if (is_finding(verdict.status) && std::ranges::none_of(record_.failures, is_same))
        record_.failures.push_back({problem.op->to_string(), algorithm.id,
                                    std::string(name(verdict.status)), verdict.reason,
                                    algorithm.known_failure, position, algorithm.rerun});
    }
    if (result.has_finding() && record_.failures.size() > earlier) {
      trial_.failing.push_back(result);
      plan_.on_news(record_);
    }
    return result;
  }

  void measure_peaks() {
    if (!goes_on()) return;
    Settings settings = peak_settings(settings_);
    settings.race = {};
    settings.check.seed = settings_.check.seed;
    Session session(settings);
    for (const std::string type : {"bf16", "f16", "tf32", "f32", "f64"}) {
      const Problem problem = peak_product(trial_.environment, type);
      const ProblemResult result = examine(session, problem);
      const Timing* const time = result.time_of(result.best);
      if (time == nullptr) continue;
      record_.rates[fmt::format("gemm_{}_gflops", type)] =
          problem.op->flops() / time->estimate.median / 1e3;
      if (type == "bf16" || type == "f32") heavy_.push_back(problem);
    }
    if (const auto rate = session.copy_rate(peak_copy(trial_.environment)))
      record_.rates["copy_gb_per_s"] = *rate;
  }

  void fuzz(Session& session, FuzzPace& pace) {
    const std::int64_t end = monotonic_ns() + std::llround(plan_.fuzz_seconds * 1e9);
    for (std::int64_t i = 0; goes_on() && pace.admits(i, monotonic_ns() > end); ++i)
      examine(session, random_problem(families().begin()[i % std::ssize(families())],
                                      settings_.check.seed, i));
  }

  // Arithmetic units, then memory, and last the largest of what the device has shown that it can
  // run.
  std::vector<Problem> soak_problems() {
    std::ranges::stable_sort(answered_, std::greater{},
                             [](const Problem& problem) { return problem.op->flops(); });
    std::vector<Problem> problems;
    if (!plan_.own_problems && !heavy_.empty()) {
      const bool on_host = trial_.environment.devices.front().is_host;
      problems = heavy_;
      problems.push_back(
          parse_problem(on_host ? "conv n8c128h28p1,nhwc" : "conv n64c256h28p1,f16,nhwc"));
      problems.push_back(parse_problem(on_host ? "softmax n4096c1024" : "softmax n16384c4096"));
    }
    for (const Problem& problem : answered_) {
      if (problems.size() < kMostSoaks || plan_.own_problems) problems.push_back(problem);
    }
    return problems;
  }

  void soak() {
    if (!goes_on()) return;
    Settings settings = settings_;
    if (!plan_.own_problems || settings.algos.empty()) settings.algos = {"default"};
    settings.deterministic = true;
    settings.check.repeat = 1;
    settings.check.reference_gflop = std::min(settings.check.reference_gflop, 20.0);
    Session session(settings);
    const std::vector<Problem> problems = soak_problems();
    const std::int64_t end = std::max<std::int64_t>(
        plan_.end_ns, monotonic_ns() + std::llround(plan_.least_soak_seconds * 1e9));
    const auto left = [&] { return static_cast<double>(end - monotonic_ns()) / 1e9; };
    const std::int64_t count = std::ssize(problems);
    const std::int64_t turns =
        count *
        std::llround(std::ceil(left() / kLongestTurnSeconds / static_cast<double>(count + 1)));
    for (std::int64_t i = 0; i < turns && goes_on(); ++i) {
      const double seconds = std::max(left() / static_cast<double>(turns - i),
                                      plan_.least_soak_seconds / static_cast<double>(2 * turns));
      const Problem& problem = problems.begin()[i % count];
      add_turn(problem, examine(session, problem, {.task = Task::soak, .seconds = seconds}).soak,
               settings);
      plan_.on_news(record_);
    }
  }

  void add_turn(const Problem& problem, std::optional<Soak> turn, Settings settings) {
    auto soak = std::ranges::find(record_.soaks, problem.op->to_string(), &Soak::problem);
    if (!turn) {
      if (soak != record_.soaks.end()) soak->finished = false;
      return;
    }
    keep_worst(record_.loaded, std::exchange(turn->worst, {}));
    soak == record_.soaks.end() ? void(soak = record_.soaks.insert(soak, *turn))
                                : extend(*soak, *turn);
    settings.check.repeat =
        static_cast<int>(std::clamp<std::int64_t>(soak->launches, 2, 1'000'000));
    soak->rerun =
        rerun_command(settings, *problem.op, join(settings.backends, ","), soak->algorithm);
    if (soak->busy_us > 0)
      record_.rates["launches per second of " + soak->problem] =
          1e6 * static_cast<double>(soak->launches) / soak->busy_us;
    if (!soak->changes.empty()) record_corruption(problem, *soak);
  }

  void record_corruption(const Problem& problem, const Soak& soak) {
    ProblemResult result{.problem = problem};
    result.algorithms.emplace_back().id = soak.algorithm;
    result.algorithms.front().verdict.status = Status::wrong;
    excuse(result, plan_.known);
    std::erase_if(record_.failures, [&](const Failure& one) {
      return one.status == kCorrupted && one.problem == soak.problem;
    });
    const Corruption& first = soak.changes.front();
    record_.failures.push_back(
        {soak.problem, soak.algorithm, std::string(kCorrupted),
         fmt::format("{} of {} outputs changed, first at {} in launch {}: {}", soak.changed,
                     soak.launches, first.time, first.launch, first.place),
         result.algorithms.front().known_failure, 0, soak.rerun});
  }

  const TrialPlan& plan_;
  Trial& trial_;
  DeviceRecord& record_;
  Settings settings_;
  std::vector<Problem> answered_;
  std::vector<Problem> heavy_;
};

}  // namespace

bool FuzzPace::admits(std::int64_t index, bool time_is_up) {
  const std::scoped_lock lock(mutex_);
  closed_ |= time_is_up;
  if (!closed_) admitted_ = std::max(admitted_, index + 1);
  return index < admitted_;
}

void run_trial(const TrialPlan& plan, FuzzPace& pace, Trial& trial) {
  DeviceRecord& record = trial.record;
  try {
    Examiner(plan, trial).run(pace);
  } catch (const std::exception& error) {
    record.error = error.what();
    trial.bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    if (interrupted() && !record.name.empty()) return;
    record.own_reasons.push_back({.effect = interrupted() ? Effect::inconclusive : Effect::fails,
                                  .kind = record.name.empty() ? "cannot be opened" : "lost",
                                  .detail = record.error});
  }
}

}  // namespace dnnbench
