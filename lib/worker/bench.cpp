#include "worker/bench.h"

#include "core/heartbeat.h"

namespace dnnbench {
namespace {

// The output is poisoned after the first launch, so later ones cannot skip their work unseen.
void warm_up(const Subject& timed, const Bindings& bindings, int launches) {
  const auto launch = [&] {
    const Step step(timed.id, "warming up");
    timed.runner.launch(bindings);
    timed.stage.device().synchronize();
  };
  timed.stage.poison_workspace();
  if (launches > 0) launch();
  timed.clear_outputs(bindings);
  for (int i = 1; i < launches; ++i) launch();
}

}  // namespace

Bench::Bench(Laboratory& laboratory, const Operator& op, std::optional<Probe> given)
    : laboratory_(laboratory),
      checker_(op, laboratory.settings().check, std::move(given), laboratory.device_room()) {
  for (const auto& backend : laboratory.backends())
    laboratory.stage(*backend->device()).set_tensors(op.tensors());
}

Subject Bench::subject(const Entry& entry) {
  return {entry.result.id, entry.candidate, *entry.runner, stage(entry)};
}

// A launch that throws may have damaged anything, and the next algorithm must not pay for it.
template <class Action>
void Bench::attempt(Entry& entry, Action action) {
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

void Bench::check(std::vector<Entry*> entries, const std::function<void(const Entry&)>& report) {
  std::size_t countdown = 0;
  for (const Entry* entry : entries)
    countdown = std::max(countdown, checker_.count_probes(subject(*entry)));
  std::map<const Entry*, Trial> trials;
  while (countdown-- > 0) {
    std::erase_if(entries, [&](Entry* entry) {
      bool goes_on = false;
      entry->prepared = {};
      attempt(*entry, [&] {
        std::optional<Verdict> verdict = checker_.check(subject(*entry), countdown, trials[entry]);
        goes_on = !verdict;
        if (verdict) entry->result.verdict = std::move(*verdict);
      });
      if (!goes_on) report(*entry);
      return !goes_on;
    });
    if (countdown > 0) checker_.forget_large_references();
    for (const Entry* entry : entries) stage(*entry).drop_stale_uploads();
  }
}

void Bench::recheck(Entry& entry) {
  attempt(entry, [&] { checker_.recheck(subject(entry), entry.result.verdict); });
}

std::vector<double> Bench::sample(Entry& entry, const Bindings& bindings, int samples) const {
  Runner& runner = *entry.runner;
  const auto launch = [&] {
    runner.launch(bindings);
    if (const auto kernel = runner.kernel_microseconds()) entry.kernel_samples.push_back(*kernel);
  };
  const Step step(entry.result.id, "being timed");
  std::vector<double> durations =
      entry.backend->device()->time(launch, samples, laboratory_.settings().cache);
  runner.collect(bindings);
  return durations;
}

Bindings Bench::load(Entry& entry) {
  Bindings bindings = checker_.load_for_timing(subject(entry));
  if (bindings != entry.prepared) {
    const Step step(entry.result.id, "preparing");
    entry.runner->prepare(entry.prepared = bindings);
  }
  return bindings;
}

std::optional<Bench::Launch> Bench::relaunch(Entry& entry) {
  std::optional<Launch> launch;
  attempt(entry, [&] {
    const Bindings bindings = entry.prepared == Bindings{} ? load(entry) : entry.prepared;
    subject(entry).clear_outputs(bindings);
    entry.kernel_samples.clear();
    const double microseconds = sample(entry, bindings, 1).front();
    const Step step(entry.result.id, "having its output hashed");
    launch = Launch{microseconds, stage(entry).output_checksum()};
  });
  return launch;
}

std::vector<double> Bench::measure(Entry& entry, int warm_ups, int samples) {
  std::vector<double> durations;
  attempt(entry, [&] {
    const Subject timed = subject(entry);
    const Bindings bindings = load(entry);
    warm_up(timed, bindings, warm_ups);
    durations = sample(entry, bindings, samples);
    // Bits that have passed once need no reference again, which spares later workers computing it.
    const std::string hash =
        entry.passed() ? fmt::format("{:016x}", timed.stage.output_checksum()) : "";
    if (entry.passed() && hash != entry.result.output_hash) {
      checker_.inspect_timed(timed, entry.result.verdict);
      entry.result.output_hash = entry.passed() ? hash : "";
    } else if (const std::string fault = timed.stage.memory_fault(); !fault.empty()) {
      entry.conclude(Status::wrong, "while being timed, " + fault);
    }
  });
  return entry.alive() ? durations : std::vector<double>{};
}

}  // namespace dnnbench
