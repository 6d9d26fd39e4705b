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

void Bench::check(Entry& entry) {
  entry.prepared = {};
  attempt(entry, [&] { entry.result.verdict = checker_.check(subject(entry)); });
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
