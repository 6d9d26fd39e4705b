#include "worker/evaluate.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "exchange/user_probe.h"
#include "timing/race.h"
#include "worker/enlist.h"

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

  void check_all(Checker& checker) {
    for (const auto& backend : laboratory_.backends())
      laboratory_.stage(*backend->device()).set_tensors(op_.tensors());
    for (Entry& entry : entries_) {
      if (!entry.pending()) continue;
      attempt(entry, [&] { entry.result.verdict = checker.check(subject(entry)); });
      report(entry);
    }
  }

  void time_all(Checker& checker) {
    std::vector<Entry*> timed;
    std::vector<Contender> contenders;
    for (Entry& entry : entries_) {
      if (!entry.passed()) continue;
      timed.push_back(&entry);
      contenders.push_back(
          {.measure = measurer(checker, entry),
           .full = entry.is_default,
           .needs_workspace = entry.runner->workspace_bytes() > 0,
           .settling_launches = settings_.cache == Cache::warm
                                    ? entry.backend->device()->traits().settling_launches
                                    : 1});
    }
    race(contenders, settings_.race);
    for (Entry* entry : timed) subject(*entry).stage.forget_inputs();
    for (std::size_t i = 0; i < timed.size(); ++i) {
      Entry& entry = *timed[i];
      if (!entry.passed()) continue;
      attempt(entry, [&] { checker.recheck(subject(entry), entry.result.verdict); });
      const std::vector<double>& kernel = kernel_samples_[&entry];
      entry.result.time =
          Timing{estimate_median(contenders[i].samples),
                 {{contenders[i].samples}},
                 kernel.empty() ? std::nullopt : std::optional(estimate_median(kernel).median),
                 contenders[i].stopped};
      report(entry);
    }
  }

  void release_all() {
    for (Entry& entry : entries_) {
      const Step step(entry.result.id, "releasing its plan");
      entry.runner.reset();
    }
  }

 private:
  Subject subject(const Entry& entry) {
    return {entry.result.id, entry.candidate, *entry.runner,
            laboratory_.stage(*entry.backend->device())};
  }

  void report(const Entry& entry) const { channel_.send(Reply{.algorithms = {entry.result}}); }

  // A launch that throws may have damaged anything, and the next algorithm must not pay for it.
  template <class Action>
  void attempt(Entry& entry, Action action) {
    entry.attempt([&] {
      try {
        action();
      } catch (const DeviceLost&) {
        throw;
      } catch (...) {
        subject(entry).stage.forget_inputs();
        const Step step(entry.result.id, "finishing a failed launch");
        entry.backend->device()->synchronize();
        throw;
      }
    });
  }

  std::function<std::vector<double>(int, int)> measurer(Checker& checker, Entry& entry) {
    return [this, &checker, &entry, prepared = Bindings{}](int warm_ups, int samples) mutable {
      std::vector<double> durations;
      attempt(entry, [&] {
        Runner& runner = *entry.runner;
        Device& device = *entry.backend->device();
        const Bindings bindings = checker.load_for_timing(subject(entry));
        const Step step(entry.result.id, "being timed");
        if (bindings != prepared) runner.prepare(prepared = bindings);
        for (int i = 0; i < warm_ups; ++i) runner.launch(bindings);
        durations = device.time(
            [&] {
              runner.launch(bindings);
              if (const auto kernel = runner.kernel_microseconds())
                kernel_samples_[&entry].push_back(*kernel);
            },
            samples, settings_.cache);
      });
      if (!entry.passed()) report(entry);
      return durations;
    };
  }

  Laboratory& laboratory_;
  const Settings& settings_;
  const Operator& op_;
  const Channel& channel_;
  std::vector<Entry> entries_;
  std::map<const Entry*, std::vector<double>> kernel_samples_;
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
    Checker checker(op, settings.check, std::move(given));
    evaluation.check_all(checker);
    if (settings.mode == Mode::bench) evaluation.time_all(checker);
  }
  evaluation.release_all();
}

}  // namespace dnnbench
