// Puts every device of this host through the same trial at once.
#include <algorithm>
#include <cmath>
#include <future>

#include "backend/catalog.h"
#include "core/files.h"
#include "core/heartbeat.h"
#include "dnncheck/commands.h"
#include "dnncheck/evidence.h"
#include "fleet/judge.h"
#include "fleet/limits.h"
#include "fleet/shards.h"
#include "import/import.h"

#include "report/json.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

double seconds_of(const Invocation& call) {
  if (call.level == "soak" && !call.seconds) throw InputError("--level soak needs --seconds");
  return call.seconds.value_or(call.level == "quick" ? 60 : 600);
}

std::vector<Problem> problems_of(const Invocation& call, Console& console) {
  Invocation asked = call;
  if (call.problems.lines.empty() && call.suites.empty()) {
    for (const char* suite : {"smoke", "edge-cases", "resnet50", "bert-base"}) {
      std::ranges::move(load_suite(suite).lines, std::back_inserter(asked.problems.lines));
      if (call.level == "quick" && suite == std::string_view("edge-cases")) break;
    }
  }
  return resolve_problems(asked, console);
}

// Earlier evidence must neither be lost nor be taken for this run's.
Invocation with_outputs(Invocation call) {
  if (call.directory.empty()) throw InputError("'dnncheck qualify' needs --dir, for its evidence");
  std::error_code error;
  fs::create_directories(call.directory, error);
  if (error || !fs::is_empty(call.directory, error))
    throw InputError("--dir {}: {}", quote(call.directory),
                     error ? error.message() : "it is not empty; name a new one");
  for (const auto& [option, file] :
       {std::pair{"--json", "report.json"}, {"--html", "report.html"}, {"--junit", "junit.xml"}}) {
    call.outputs.push_back(
        {&*std::ranges::find(formats(), std::string_view(option), &Format::option),
         fs::path(call.directory) / file});
    require_writable(call.outputs.back().path);
  }
  return call;
}

class Qualifier {
 public:
  explicit Qualifier(const Invocation& call)
      : call_(call), console_(call), seconds_(seconds_of(call)) {
    if (!call.limits.empty()) limits_.emplace(call.limits);
    plan_ = {call.settings, problems_of(call, console_), !call.problems.lines.empty(),
             known_failures_of(call)};
    if (!call.named_backends) plan_.settings.backends = {"cudnn", "cublas"};
    if (call.level == "quick" && plan_.settings.algos.empty()) plan_.settings.algos = {"default"};
    // Reproducers must run from any directory.
    for (std::string& backend : plan_.settings.backends) {
      if (is_plugin_path(backend)) backend = fs::absolute(backend).lexically_normal();
    }
    for (std::string& directory : plan_.settings.library_path) directory = fs::absolute(directory);
    plan_.on_news = [this](const DeviceRecord& record) { save_so_far(record); };
    plan_.fuzz_seconds = std::min(0.2 * seconds_, 300.0);
    plan_.least_soak_seconds = 0.3 * seconds_;
    plan_.end_ns = started_ns_ + std::llround(seconds_ * 1e9);
  }

  ExitCode run() {
    catch_interrupts();
    find_devices();
    const Invocation call = with_outputs(call_);
    const Change selftest = brief_selftest(call_.settings, std::min(0.08 * seconds_, 60.0));
    console_.print(fmt::format("Self-test: {}\n", selftest.detail));
    run_trials();
    Report report{.complete = !interrupted(),
                  .environment = host_,
                  .settings = plan_.settings,
                  .not_imported = call_.problems.refusals};
    report.results = write_evidence(call_.directory, plan_.settings, trials_);
    Qualification& qualification = report.qualification.emplace(Qualification{so_far_.tolerance});
    for (Trial& trial : trials_) {
      if (!trial.environment.devices.empty()) report.environment = trial.environment;
      if (selftest.effect != Effect::same) trial.record.own_reasons.push_back(selftest);
      if (limits_) limits_->apply(trial.record, qualification.tolerance);
      qualification.devices.push_back(std::move(trial.record));
    }
    judge_devices(qualification);
    Console console(call);
    const ExitCode code = finish(report, call, console);
    console.note("the evidence is in " + call.directory);
    return code;
  }

 private:
  void find_devices() {
    Settings bare = plan_.settings;
    bare.backends.clear();
    Session session(bare);
    host_ = session.environment();
    const Reply census =
        session.ask({.task = Task::count, .backend = plan_.settings.backends.front()});
    present_ = census.device_count;
    const std::int64_t count = std::max(present_, call_.expected_devices);
    if (count == 0)
      throw Error("there is no device to qualify{}{}{}", census.error.empty() ? "" : ": ",
                  census.error,
                  call_.named_backends ? "" : "; --backend onednn,cpu qualifies the CPU");
    // Slurm's name for a node is the one that a list of expected nodes has.
    const char* const node = std::getenv("SLURMD_NODENAME");
    const Settings& settings = plan_.settings;
    const std::string plan = call_.level + ", " + sweep_digest(plan_.problems, settings);
    for (int index = 0; index < count; ++index) {
      DeviceRecord& record = trials_.emplace_back().record;
      record = {.host = node != nullptr ? node : host_.host,
                .index = index,
                .plan = plan,
                .started = utc_now()};
      if (index >= present_)
        record.own_reasons.push_back(
            {.effect = Effect::fails,
             .kind = "missing",
             .detail = fmt::format("{} of {} were found{}{}", present_, counted(count, "device"),
                                   census.error.empty() ? "" : ": ", census.error)});
    }
    if (settings.threads == 0 && present_ > 1)
      plan_.settings.threads = std::max(host_.threads / static_cast<int>(present_), 1);
  }

  // A card that takes its host down must not take the findings with it.
  void save_so_far(const DeviceRecord& record) {
    const std::scoped_lock lock(saving_);
    so_far_.devices.begin()[record.index] = record;
    judge_devices(so_far_);
    try {
      replace_file(
          fs::path(call_.directory) / "report.json",
          report_json(
              {.environment = host_, .settings = plan_.settings, .qualification = so_far_}));
    } catch (const Error&) {
      return;  // It is no fault of the device's, and the last writing will tell.
    }
  }

  void run_trials() {
    so_far_.tolerance = call_.tolerance.value_or(kDefaultTolerance);
    for (const Trial& trial : trials_) so_far_.devices.push_back(trial.record);
    FuzzPace pace;
    std::vector<std::future<void>> running;
    for (Trial& trial : trials_) {
      if (trial.record.index < present_)
        running.push_back(std::async(std::launch::async, run_trial, std::cref(plan_),
                                     std::ref(pace), std::ref(trial)));
    }
    for (const std::future<void>& one : running) {
      while (one.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready)
        console_.progress(
            std::min(static_cast<double>(monotonic_ns() - started_ns_) / 1e9 / seconds_, 0.99),
            "qualifying " + counted(present_, "device"));
    }
    console_.print("");
    for (const Trial& trial : trials_) {
      if (trial.bad_input && trial.record.name.empty()) throw InputError("{}", trial.record.error);
    }
  }

  const Invocation& call_;
  Console console_;
  double seconds_;
  std::int64_t started_ns_ = monotonic_ns();
  std::optional<Limits> limits_;
  TrialPlan plan_;
  Environment host_;
  std::int64_t present_ = 0;
  std::vector<Trial> trials_;
  std::mutex saving_;
  Qualification so_far_;
};

}  // namespace

ExitCode run_qualify(const Invocation& call) { return Qualifier(call).run(); }

}  // namespace dnnbench
