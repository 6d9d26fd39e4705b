#include "check/prober.h"

#include <algorithm>
#include <cmath>

#include "check/locate.h"
#include "core/heartbeat.h"

namespace dnnbench {
namespace {

void fail(Verdict& verdict, const Probe& probe, int launch, std::string_view what) {
  verdict.status = Status::wrong;
  verdict.reason = fmt::format("{} probe{}: {}", probe.name,
                               launch > 1 ? fmt::format(", launch {}", launch) : "", what);
}

bool memory_is_intact(const Subject& subject, const Probe& probe, Verdict& verdict) {
  const std::string fault = subject.stage.memory_fault();
  if (!fault.empty()) fail(verdict, probe, verdict.check.probes.back().launches, fault);
  return fault.empty();
}

}  // namespace

Prober::Prober(const Operator& op, const CheckOptions& options, std::int64_t device_room)
    : precision_(op.precision()),
      sum_(op.contraction()),
      output_(op.tensors()[sum_.output]),
      misalign_(options.misalign),
      oracle_(op, options, device_room) {}

Tolerance Prober::tolerance(const Probe& probe, const Arithmetic& model) {
  return tolerance_for(probe, model, precision_, sum_, expect(probe)->summary);
}

std::shared_ptr<const Expectation> Prober::expect(const Probe& probe) {
  try {
    return oracle_.expect(probe);
  } catch (const std::exception& error) {
    throw ReferenceFailure("{}", error.what());
  }
}

void Prober::judge_output(const Subject& subject, const Probe& probe, const Tolerance& tolerance,
                          Trial& trial) {
  const auto expectation = expect(probe);
  const Tally tally = subject.stage.compare(sum_.output, expectation, tolerance);
  CheckRecord& check = trial.verdict.check;
  ProbeRecord& record = check.probes.back();
  const double bias = bias_share(tally, tolerance);
  record.used = std::max(record.used, tally.used);
  record.bias = std::max(record.bias, bias);
  record.rms =
      std::max(record.rms, std::sqrt(tally.ee_over_v / static_cast<double>(expectation->count)));

  if (tally.gaps_written > 0) {
    fail(trial.verdict, probe, record.launches,
         fmt::format("it wrote {} in the gaps of {}",
                     counted(std::llround(tally.gaps_written), "element"), output_.name));
  } else if (tally.faults() > 0) {
    check.mismatch = locate_errors(subject.stage.device(), subject.stage.region(sum_.output),
                                   output_, *expectation, tolerance, tally);
    check.mismatch->probe = probe.name;
    fail(trial.verdict, probe, record.launches, describe(*check.mismatch));
    if (tally.unwritten == 0) trial.inexact_on = probe;
    trial.wrong_share = tally.wrong > 1 ? tally.wrong / static_cast<double>(expectation->count) : 0;
  } else if (bias > 1) {
    fail(trial.verdict, probe, record.launches,
         fmt::format("{} is systematically too {} by a factor of {:.2g}, {:.3g} times the limit",
                     output_.name, tally.ey > 0 ? "large" : "small", std::abs(tally.ey) / tally.yy,
                     bias));
    trial.inexact_on = probe;
  }
}

void Prober::require_meaning(const Probe& probe, const Tolerance& tolerance, Verdict& verdict) {
  if (verdict.status != Status::pass || probe.kind == ProbeKind::integer) return;
  const Magnitudes& magnitudes = expect(probe)->summary;
  if (probe.kind == ProbeKind::user && magnitudes.largest == 0) {
    verdict.status = Status::unchecked;
    verdict.reason = "no error was seen, but with these inputs every term is zero";
  } else if (const double share = allowance_share(tolerance, magnitudes);
             !(share < kMeaninglessShare)) {
    verdict.status = Status::unchecked;
    verdict.reason = fmt::format(
        "no error was seen, but over {} its arithmetic may err by {:.0f}% of a typical result",
        counted(sum_.terms, "term"), 100 * share);
  }
}

void Prober::run_probe(const Subject& subject, const Arithmetic& model, const Probe& probe,
                       int launches, Trial& trial) {
  Stage& stage = subject.stage;
  Verdict& verdict = trial.verdict;
  const Tolerance allowed = tolerance(probe, model);
  verdict.check.elements = output_.layout.elements();
  verdict.check.elements_compared = std::min(expect(probe)->count, verdict.check.elements);
  verdict.check.probes.push_back({.name = probe.name, .exact = allowed.exact});

  // The other inputs arrive only after prepare(), so that no timed work can hide in it.
  stage.place(probe, subject.claims.alignment, misalign_);
  const Bindings bindings = stage.bind(subject.runner.workspace_bytes());
  {
    const Step step(subject.id, "preparing");
    subject.runner.prepare(bindings);
    stage.device().synchronize();
  }
  stage.fill_remaining(probe);

  // One more launch finds the workspace as the last one left it, as most launches in use do.
  const bool reuses_workspace =
      launches > 1 && probe.kind != ProbeKind::integer && subject.runner.workspace_bytes() > 0;
  std::uint64_t first_bits = 0;
  for (int launch = 1;
       launch <= launches + (reuses_workspace ? 1 : 0) && !is_finding(verdict.status); ++launch) {
    verdict.check.probes.back().launches = launch;
    stage.poison_outputs();
    if (launch <= launches) stage.poison_workspace();
    {
      const Step step(subject.id, "running the " + probe.name + " probe");
      subject.runner.launch(bindings);
      stage.device().synchronize();
    }
    if (!memory_is_intact(subject, probe, verdict)) return;

    const std::uint64_t bits =
        launches > 1 ? stage.device().checksum(stage.region(sum_.output)) : 0;
    if (launch == 1) first_bits = bits;
    const bool same = bits == first_bits;
    if (launch > 1)
      verdict.check.repeats_identical = verdict.check.repeats_identical.value_or(true) && same;
    if (launch == 1 || !same) judge_output(subject, probe, allowed, trial);
    if (!same && subject.claims.deterministic && !is_finding(verdict.status)) {
      fail(verdict, probe, launch,
           "it declares itself deterministic, but its bits differ from those of launch 1");
    }
    if (launch > launches && is_finding(verdict.status))
      verdict.reason.insert(0, "on a used workspace, ");
  }
  require_meaning(probe, allowed, verdict);
}

Trial Prober::run(const Subject& subject, const Arithmetic& model, const std::vector<Probe>& probes,
                  int launches) {
  Trial trial;
  double coverage = 0;
  for (const Probe& probe : probes) {
    if (probe.kind == ProbeKind::integer) coverage += probe.term_share;
    if (!is_finding(trial.verdict.status)) run_probe(subject, model, probe, launches, trial);
  }
  trial.verdict.check.term_coverage = coverage;
  return trial;
}

Trial Prober::inspect(const Subject& subject, const Arithmetic& model, const Probe& probe) {
  Trial trial;
  trial.verdict.check.probes.push_back({.name = probe.name, .launches = 1});
  if (memory_is_intact(subject, probe, trial.verdict))
    judge_output(subject, probe, tolerance(probe, model), trial);
  return trial;
}

bool Prober::is_explained_by(const Subject& subject, const Arithmetic& model, const Probe& probe) {
  const auto expectation = expect(probe);
  const Tolerance allowed = tolerance(probe, model);
  const Tally tally = subject.stage.compare(sum_.output, expectation, allowed);
  // The worst element alone would let TF32 stand for bf16.
  const auto count = static_cast<double>(expectation->count);
  const bool typical = probe.kind != ProbeKind::real ||
                       std::sqrt(tally.ee_over_v / count) <= 1.5 + 6 / std::sqrt(count);
  return tally.faults() == 0 && bias_share(tally, allowed) <= 1 && typical;
}

}  // namespace dnnbench
