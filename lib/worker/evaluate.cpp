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
      const DeviceTraits traits = entry.backend->device()->traits();
      Contender& contender = contenders.emplace_back();
      contender.measure = measurer(checker, entry);
      contender.full = entry.is_default;
      contender.needs_workspace = entry.runner->workspace_bytes() > 0;
      if (settings_.cache == Cache::warm) contender.settling_launches = traits.settling_launches;
      contender.steady_clock = traits.steady_clock;
    }
    race(contenders, settings_.race);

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

  // The output is poisoned after the first launch, so later ones cannot skip their work unseen.
  static void warm_up(const Subject& timed, const Bindings& bindings, int launches) {
    timed.stage.poison_workspace();
    if (launches == 0) timed.stage.poison_outputs();
    for (int i = 0; i < launches; ++i) {
      const Step step(timed.id, "warming up");
      timed.runner.launch(bindings);
      if (i > 0) continue;
      timed.stage.device().synchronize();
      timed.stage.poison_outputs();
    }
  }

  std::vector<double> sample(const Entry& entry, const Bindings& bindings, int samples) {
    Runner& runner = *entry.runner;
    std::vector<double>& kernel_samples = kernel_samples_[&entry];
    const auto launch = [&] {
      runner.launch(bindings);
      if (const auto kernel = runner.kernel_microseconds()) kernel_samples.push_back(*kernel);
    };
    const Step step(entry.result.id, "being timed");
    return entry.backend->device()->time(launch, samples, settings_.cache);
  }

  std::function<std::vector<double>(int, int)> measurer(Checker& checker, Entry& entry) {
    return [this, &checker, &entry, prepared = Bindings{}](int warm_ups, int samples) mutable {
      std::vector<double> durations;
      attempt(entry, [&] {
        const Subject timed = subject(entry);
        const Bindings bindings = checker.load_for_timing(timed);
        if (bindings != prepared) {
          const Step step(timed.id, "preparing");
          timed.runner.prepare(prepared = bindings);
        }
        warm_up(timed, bindings, warm_ups);
        durations = sample(entry, bindings, samples);
        checker.inspect_timed(timed, entry.result.verdict);
      });
      if (entry.passed()) return durations;
      report(entry);
      return std::vector<double>{};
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
    Checker checker(op, settings.check, std::move(given), laboratory.device_room());
    evaluation.check_all(checker);
    if (settings.mode == Mode::bench) evaluation.time_all(checker);
  }
  evaluation.release_all();
}

}  // namespace dnnbench
