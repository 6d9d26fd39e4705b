#include "worker/evaluate.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "exchange/user_probe.h"
#include "timing/race.h"
#include "worker/enlist.h"
#include "worker/search.h"

namespace dnnbench {
namespace {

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

  void check_all(Bench& bench) {
    for (Entry& entry : entries_) {
      if (!entry.pending()) continue;
      bench.check(entry);
      report(entry);
    }
  }

  // Backends that have nothing to search take no share of the time.
  void search_all(Bench& bench, double seconds) {
    std::vector<Backend*> tunable;
    for (const auto& backend : laboratory_.backends()) {
      if (!spaces_of(*backend, op_).empty()) tunable.push_back(backend.get());
    }
    SearchRecord total;
    for (Backend* backend : tunable) {
      const SearchRecord part =
          search(*backend, op_, settings_, seconds / static_cast<double>(tunable.size()), bench,
                 entries_, [this](const Entry& entry) { report(entry); });
      total = {total.tried + part.tried, total.timed + part.timed};
    }
    channel_.send(Reply{.search = total});
  }

  void time_all(Bench& bench) {
    std::vector<Entry*> timed;
    std::vector<Contender> contenders;
    for (Entry& entry : entries_) {
      if (!entry.passed()) continue;
      timed.push_back(&entry);
      const DeviceTraits traits = entry.backend->device()->traits();
      Contender& contender = contenders.emplace_back();
      contender.measure = [this, &bench, &entry](int warm_ups, int samples) {
        std::vector<double> durations = bench.measure(entry, warm_ups, samples);
        if (!entry.passed()) report(entry);
        return durations;
      };
      contender.full = entry.is_default;
      contender.needs_workspace = entry.runner->workspace_bytes() > 0;
      if (settings_.cache == Cache::warm) contender.settling_launches = traits.settling_launches;
      contender.steady_clock = traits.steady_clock;
    }
    race(contenders, settings_.race);
    for (std::size_t i = 0; i < timed.size(); ++i) {
      Entry& entry = *timed[i];
      if (!entry.passed()) continue;
      bench.recheck(entry);
      const std::vector<double>& kernel = entry.kernel_samples;
      entry.result.time =
          Timing{estimate_median(contenders[i].samples),
                 {{contenders[i].samples}},
                 kernel.empty() ? std::nullopt : std::optional(estimate_median(kernel).median),
                 contenders[i].stopped};
      report(entry);
    }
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
  void report(const Entry& entry) const { channel_.send(Reply{.algorithms = {entry.result}}); }

  Laboratory& laboratory_;
  const Settings& settings_;
  const Operator& op_;
  const Channel& channel_;
  std::vector<Entry> entries_;
};

}  // namespace

void evaluate(Laboratory& laboratory, const Operator& op, const Request& request,
              const Channel& channel) {
  const Settings& settings = laboratory.settings();
  std::optional<Probe> given;
  if (!settings.inputs.empty()) given = read_user_probe(op, settings.inputs);
  Evaluation evaluation(laboratory, op, channel);
  evaluation.enlist_all(request);
  if (settings.mode != Mode::list) {
    Bench bench(laboratory, op, std::move(given));
    evaluation.check_all(bench);
    if (request.search_seconds > 0) evaluation.search_all(bench, request.search_seconds);
    if (settings.mode == Mode::bench) evaluation.time_all(bench);
    if (request.wants_plan) evaluation.send_winning_plan();
  }
  evaluation.release_all();
}

}  // namespace dnnbench
