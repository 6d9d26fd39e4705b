#include "check/prober.h"

#include <algorithm>
#include <cmath>

#include "check/error_model.h"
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

void judge_output(const Subject& subject, const Probe& probe, const Criterion& criterion,
                  Trial& trial) {
  const auto& [tensor, expectation, tolerance] = criterion;
  const TensorSpec& output = subject.stage.tensor(tensor);
  const Tally tally = subject.stage.compare(criterion);
  CheckRecord& check = trial.verdict.check;
  ProbeRecord& record = check.probes.back();
  const double bias = bias_share(tally, tolerance);
  const auto count = static_cast<double>(std::min(expectation->count, output.layout.elements()));
  record.used = std::max(record.used, tally.used);
  record.bias = std::max(record.bias, bias);
  record.rms = std::max(record.rms, std::sqrt(tally.ee_over_v / count));
  if (tally.gaps_written > 0) {
    fail(trial.verdict, probe, record.launches,
         fmt::format("it wrote {} in the gaps of {}",
                     counted(std::llround(tally.gaps_written), "element"), output.name));
  } else if (tally.faults() > 0) {
    check.mismatch = locate_errors(subject.stage.device(), subject.stage.region(tensor), output,
                                   *expectation, tolerance, tally);
    check.mismatch->probe = probe.name;
    fail(trial.verdict, probe, record.launches, describe(*check.mismatch));
    if (tally.unwritten == 0) trial.inexact_on = probe;
    trial.wrong_share = tally.wrong > 1 ? tally.wrong / count : 0;
  } else if (bias > 1) {
    fail(trial.verdict, probe, record.launches,
         fmt::format("{} is systematically too {} by a factor of {:.2g}, {:.3g} times the limit",
                     output.name, tally.ey > 0 ? "large" : "small", std::abs(tally.ey) / tally.yy,
                     bias));
    trial.inexact_on = probe;
  } else if (const auto bounded = count - static_cast<double>(expectation->unbounded);
             tally.ee_over_v < bounded * std::pow(tolerance.least_rms, 2)) {
    fail(trial.verdict, probe, record.launches,
         output.name + " is as if dropout had dropped nothing");
  }
}

void judge_outputs(const Subject& subject, const Probe& probe, const Criteria& criteria,
                   Trial& trial) {
  for (const Criterion& criterion : criteria.outputs) {
    if (!is_finding(trial.verdict.status)) judge_output(subject, probe, criterion, trial);
  }
}

void begin_record(const Subject& subject, const Probe& probe, const Criteria& criteria,
                  CheckRecord& check) {
  std::int64_t compared = check.elements = 0;
  for (const Criterion& output : criteria.outputs) {
    const std::int64_t elements = subject.stage.tensor(output.tensor).layout.elements();
    check.elements += elements;
    compared += std::min(output.expectation->count, elements) - output.expectation->only_finite;
  }
  check.elements_compared = std::max(check.elements_compared, compared);
  if (!probe.caveat.empty()) check.caveat = probe.caveat;
  check.probes.push_back({.name = probe.name, .exact = criteria.outputs.front().tolerance.exact});
}

}  // namespace

void Subject::clear_outputs(const Bindings& bindings) const {
  stage.poison_outputs();
  const Step step(id, "resetting");
  runner.reset(bindings);
}

Criteria Prober::criteria(const Probe& probe, const Arithmetic& model) {
  try {
    return exam_.criteria(probe, model);
  } catch (const std::exception& error) {
    throw ReferenceFailure("{}", error.what());
  }
}

void Prober::run_probe(const Subject& subject, const Arithmetic& model, const Probe& probe,
                       int launches, Trial& trial) {
  Stage& stage = subject.stage;
  Verdict& verdict = trial.verdict;
  const Criteria demanded = criteria(probe, model);
  begin_record(subject, probe, demanded, verdict.check);
  // Equal bits are most of what can be asked of a mask that the reference cannot reproduce.
  if (model.own_dropout && subject.claims.deterministic && probe.kind == ProbeKind::real)
    launches = std::max(launches, 2);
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
    subject.clear_outputs(bindings);
    if (launch <= launches) stage.poison_workspace();
    {
      const Step step(subject.id, "running the " + probe.name + " probe");
      subject.runner.launch(bindings);
      subject.runner.collect(bindings);
      stage.device().synchronize();
    }
    if (!memory_is_intact(subject, probe, verdict)) return;

    const std::uint64_t bits = launches > 1 ? stage.output_checksum() : 0;
    if (launch == 1) first_bits = bits;
    const bool same = bits == first_bits;
    if (launch > 1)
      verdict.check.repeats_identical = verdict.check.repeats_identical.value_or(true) && same;
    if (launch == 1 || !same) judge_outputs(subject, probe, demanded, trial);
    if (!same && subject.claims.deterministic && !is_finding(verdict.status)) {
      fail(verdict, probe, launch,
           "it declares itself deterministic, but its bits differ from those of launch 1");
    }
    if (launch > launches && is_finding(verdict.status))
      verdict.reason.insert(0, "on a used workspace, ");
  }
  if (verdict.status == Status::pass && !demanded.doubt.empty()) {
    verdict.status = Status::unchecked;
    verdict.reason = "no error was seen, but " + demanded.doubt;
  }
}

Trial Prober::run(const Subject& subject, const Arithmetic& model, const std::vector<Probe>& probes,
                  int launches) {
  Trial trial;

  for (const Probe& probe : probes) {
    if (!is_finding(trial.verdict.status)) run_probe(subject, model, probe, launches, trial);
  }
  trial.verdict.check.term_coverage = term_coverage(probes);
  return trial;
}

Trial Prober::inspect(const Subject& subject, const Arithmetic& model, const Probe& probe) {
  Trial trial;
  trial.verdict.check.probes.push_back({.name = probe.name, .launches = 1});
  Criteria demanded = criteria(probe, model);
  std::erase_if(demanded.outputs, [&](const Criterion& output) {
    return std::ranges::count(subject.claims.in_place, output.tensor) > 0;
  });
  if (memory_is_intact(subject, probe, trial.verdict))
    judge_outputs(subject, probe, demanded, trial);
  return trial;
}

bool Prober::is_explained_by(const Subject& subject, const Arithmetic& model, const Probe& probe) {
  return std::ranges::all_of(criteria(probe, model).outputs, [&](const Criterion& criterion) {
    const Tally tally = subject.stage.compare(criterion);
    // The worst element alone would let TF32 stand for bf16.
    const auto count = static_cast<double>(criterion.expectation->count);
    const bool typical = probe.kind != ProbeKind::real ||
                         std::sqrt(tally.ee_over_v / count) <= 1.5 + 6 / std::sqrt(count);
    return tally.faults() == 0 && bias_share(tally, criterion.tolerance) <= 1 && typical;
  });
}

}  // namespace dnnbench
