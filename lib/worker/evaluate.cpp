#include "worker/evaluate.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "exchange/user_probe.h"
#include "timing/race.h"
#include "worker/enlist.h"
#include "worker/search.h"
#include "worker/soak.h"

namespace dnnbench {
namespace {

constexpr double kShorterRounds = 25;

class Evaluation {
 public:
  Evaluation(Laboratory& laboratory, const Operator& op, const Channel& channel)
      : laboratory_(laboratory), settings_(laboratory.settings()), op_(op), channel_(channel) {}

  void enlist_all(const Request& request) {
    for (const auto& backend : laboratory_.backends()) {
      Reply reply;
      for (Entry& entry : enlist(*backend, op_, settings_, request)) {
        if (settings_.mode == Mode::list && entry.pending())
          entry.conclude(Status::unchecked, "listed only");
        if (entry.is_default && backend == laboratory_.backends().front())
          reply.default_choice = entry.result.id;
        reply.algorithms.push_back(entry.result);
        entries_.push_back(std::move(entry));
      }
      channel_.send(reply);
    }
  }

  // Builds again what an earlier worker has checked.
  void enlist_again(const Request& request) {
    Settings any = settings_;
    any.algos.clear();
    for (const std::string& id : request.retimed) {
      for (const auto& backend : laboratory_.backends())
        std::ranges::move(enlist(*backend, op_, any, {.settled = request.settled, .plan = {id}}),
                          std::back_inserter(entries_));
    }
    for (const Entry& entry : entries_) {
      if (is_finding(entry.result.verdict.status)) report(entry);
    }
  }

  void check_all(Bench& bench) {
    std::vector<Entry*> pending;
    for (Entry& entry : entries_) {
      if (entry.pending()) pending.push_back(&entry);
    }
    bench.check(pending, [this](const Entry& entry) { report(entry); });
  }

  // Backends that have nothing to search take no share of the time.
  void search_all(Bench& bench, SearchRecord record) {
    std::vector<Backend*> tunable;
    for (const auto& backend : laboratory_.backends()) {
      if (!spaces_of(*backend, op_).empty()) tunable.push_back(backend.get());
    }
    for (std::size_t i = 0; i < tunable.size(); ++i) {
      const double until = settings_.search_seconds * static_cast<double>(i + 1) /
                           static_cast<double>(tunable.size());
      search(*tunable[i], op_, bench, entries_, record, until, channel_);
    }
    record.finished = true;
    channel_.send(Reply{.search = record});
  }

  // A later round is shorter, and times each of its few algorithms in full.
  void time_all(Bench& bench, bool later_round) {
    std::vector<Entry*> timed;
    std::vector<Contender> contenders;
    for (Entry& entry : entries_) {
      if (!entry.passed()) continue;
      timed.push_back(&entry);
      const DeviceTraits traits = entry.backend->device()->traits();
      Contender& contender = contenders.emplace_back();
      contender.measure = [this, &bench, &entry, device = entry.backend->device()->info()](
                              int warm_ups, int samples) {
        std::vector<double> durations = bench.measure(entry, warm_ups, samples);
        add_missing(entry.throttled, throttling(device));
        if (!entry.passed()) report(entry);
        return durations;
      };
      contender.full = entry.is_default || later_round;
      contender.needs_workspace = entry.runner->workspace_bytes() > 0;
      if (settings_.cache == Cache::warm) contender.settling_launches = traits.settling_launches;
      contender.steady_clock = traits.steady_clock;
    }
    RaceOptions options = settings_.race;
    if (later_round) options = {options.budget_seconds / kShorterRounds, 3};
    std::map<Device*, Yardstick> yardsticks;
    for (const Entry* entry : timed) yardsticks[entry->backend->device()];
    race(contenders, options);
    for (auto& [device, yardstick] : yardsticks) yardstick = device->measure_yardstick();
    for (std::size_t i = 0; i < timed.size(); ++i) {
      Entry& entry = *timed[i];
      if (!entry.passed()) continue;
      if (!later_round) bench.recheck(entry);
      const std::vector<double>& kernel = entry.kernel_samples;
      entry.result.time =
          Timing{estimate_median(contenders[i].samples),
                 {{contenders[i].samples, yardsticks[entry.backend->device()]}},
                 kernel.empty() ? std::nullopt : std::optional(estimate_median(kernel).median),
                 contenders[i].stopped,
                 entry.throttled};
      if (op_.is_memory_bound() && !later_round)
        add_bandwidth(*entry.backend->device(), *entry.result.time);
      report(entry);
    }
  }

  void soak_first(Bench& bench, double seconds) {
    const auto first = std::ranges::find_if(
        entries_, [](const Entry& entry) { return entry.passed() && entry.result.deterministic; });
    if (first == entries_.end()) return;
    soak(bench, *first, op_, seconds, channel_);
    report(*first);
  }

  void send_winning_plan() {
    const auto time = [](const Entry& entry) {
      return entry.passed() && entry.result.time ? entry.result.time->estimate.median : HUGE_VAL;
    };
    const auto winner = std::ranges::min_element(entries_, {}, time);
    if (winner == entries_.end() || !winner->passed()) return;
    const Step step(winner->result.id, "serialising its plan");
    channel_.send(Reply{.plan = SavedPlan{winner->result.id, winner->runner->serialize()}});
  }

  void release_all() {
    for (Entry& entry : entries_) {
      const Step step(entry.result.id, "releasing its plan");
      entry.runner.reset();
    }
  }

 private:
  void add_bandwidth(Device& device, Timing& time) {
    if (!copy_rates_.contains(&device))
      copy_rates_[&device] = copy_rate(device, op_.bytes(), settings_.cache);
    time.gb_per_s = op_.bytes() / time.estimate.median / 1e3;
    if (const std::optional<double> copy = copy_rates_[&device])
      time.share_of_copy = *time.gb_per_s / *copy;
  }

  void report(const Entry& entry) const { channel_.send(Reply{.algorithms = {entry.result}}); }

  Laboratory& laboratory_;
  const Settings& settings_;
  const Operator& op_;
  const Channel& channel_;
  std::vector<Entry> entries_;
  std::map<Device*, std::optional<double>> copy_rates_;
};

}  // namespace

std::optional<double> copy_rate(Device& device, double traffic, Cache cache) {
  if (!device.traits().copies) return std::nullopt;
  const auto bytes = static_cast<std::int64_t>(std::clamp(traffic / 2, 1.0, 0x1p29));
  try {
    const Memory source = device.allocate(bytes);
    const Memory target = device.allocate(bytes);
    device.paint({source.get(), bytes}, kGuardPoison);
    const auto copy = [&] { device.copy_within({target.get(), bytes}, source.get()); };
    device.time(copy, 2, Cache::warm);
    return 2 * static_cast<double>(bytes) / estimate_median(device.time(copy, 7, cache)).median /
           1e3;
  } catch (const OutOfMemory&) {
    return std::nullopt;
  }
}

void evaluate(Laboratory& laboratory, const Operator& op, const Request& request,
              const Channel& channel) {
  const Settings& settings = laboratory.settings();
  trim_scratch();
  std::optional<Probe> given;
  if (!settings.inputs.empty()) given = read_user_probe(op, settings.inputs);
  Evaluation evaluation(laboratory, op, channel);
  if (request.task == Task::retime) {
    evaluation.enlist_again(request);
    Bench bench(laboratory, op, std::move(given));
    evaluation.time_all(bench, true);
    return evaluation.release_all();
  }
  evaluation.enlist_all(request);
  if (settings.mode != Mode::list) {
    Bench bench(laboratory, op, std::move(given));
    evaluation.check_all(bench);
    if (settings.search_seconds > 0 && !request.search.finished)
      evaluation.search_all(bench, request.search);
    // A soak that took its worker down is a finding already.
    if (request.task == Task::soak && request.settled.empty())
      evaluation.soak_first(bench, request.seconds);
    if (settings.mode == Mode::bench) evaluation.time_all(bench, false);
    if (request.wants_plan) evaluation.send_winning_plan();
  }
  evaluation.release_all();
}

}  // namespace dnnbench
