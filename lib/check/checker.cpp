#include "check/checker.h"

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

std::string asked_for(const Precision& precision) {
  return std::string(precision.tf32 ? "tf32" : name(precision.input)) +
         (size_of(precision.input) == 2 ? fmt::format(" with {} sums", name(precision.accumulator))
                                        : "");
}

// Names only the loosest trait, since the milder ones are assumed along with it.
std::string likeness(const Arithmetic& model, const Arithmetic& declared) {
  if (model.narrow_accumulator != declared.narrow_accumulator) return "a 16-bit accumulator";
  if (model.narrow_partial_sums != declared.narrow_partial_sums) return "16-bit partial sums";
  if (model.operands != declared.operands)
    return model.operands == Operands::tf32 ? "TF32" : "bf16";
  if (model.narrow_transform != declared.narrow_transform) return "a 16-bit transform";
  return model.tensor_cores != declared.tensor_cores ? "truncating accumulation" : "f32";
}

}  // namespace

Checker::Checker(const Operator& op, const CheckOptions& options, std::optional<Probe> given)
    : op_(op),
      options_(options),
      sum_(op.contraction()),
      output_(op.tensors()[sum_.output]),
      generated_(!given),
      main_probe_(given ? std::move(*given) : real_probe(op, options.seed)),
      oracle_(op, options.reference_gflop * 1e9, options.seed) {}

std::vector<Probe> Checker::probes_for(const Arithmetic& model) const {
  std::vector<Probe> probes;
  if (generated_) probes = integer_probes(op_, model, options_.seed);
  probes.push_back(main_probe_);
  return probes;
}

std::shared_ptr<const Expectation> Checker::expect(const Probe& probe) {
  try {
    return oracle_.expect(probe);
  } catch (const std::exception& error) {
    throw ReferenceFailure("{}", error.what());
  }
}

void Checker::judge_output(const Subject& subject, const Probe& probe, const Tolerance& tolerance,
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

void Checker::run_probe(const Subject& subject, const Arithmetic& model, const Probe& probe,
                        int launches, Trial& trial) {
  Stage& stage = subject.stage;
  Verdict& verdict = trial.verdict;
  const auto expectation = expect(probe);
  const Tolerance tolerance =
      tolerance_for(probe, model, op_.precision(), sum_, expectation->summary);
  verdict.check.elements = output_.layout.elements();
  verdict.check.elements_compared = std::min(expectation->count, verdict.check.elements);
  verdict.check.probes.push_back({.name = probe.name, .exact = tolerance.exact});

  stage.load(probe, subject.claims.alignment, options_.misalign);
  const Bindings bindings = stage.bind(subject.runner.workspace_bytes());
  std::uint64_t first_bits = 0;
  for (int launch = 1; launch <= launches && !is_finding(verdict.status); ++launch) {
    verdict.check.probes.back().launches = launch;
    if (launch == 1) {
      const Step step(subject.id, "preparing");
      subject.runner.prepare(bindings);
    }
    stage.poison();
    {
      const Step step(subject.id, "running the " + probe.name + " probe");
      subject.runner.launch(bindings);
      stage.device().synchronize();
    }
    if (const std::string fault = stage.memory_fault(); !fault.empty())
      return fail(verdict, probe, launch, fault);

    const std::uint64_t bits =
        launches > 1 ? stage.device().checksum(stage.region(sum_.output)) : 0;
    if (launch == 1) first_bits = bits;
    const bool same = bits == first_bits;
    if (launch > 1)
      verdict.check.repeats_identical = verdict.check.repeats_identical.value_or(true) && same;
    if (launch == 1 || !same) judge_output(subject, probe, tolerance, trial);
    if (!same && subject.claims.deterministic && !is_finding(verdict.status)) {
      fail(verdict, probe, launch,
           "it declares itself deterministic, but its bits differ from those of launch 1");
    }
  }

  const double share =
      probe.kind == ProbeKind::integer ? 0 : allowance_share(tolerance, expectation->summary);
  if (verdict.status == Status::pass && !(share < kMeaninglessShare)) {
    verdict.status = Status::unchecked;
    verdict.reason = fmt::format(
        "no error was seen, but over {} its arithmetic may err by {:.0f}% of a typical result",
        counted(sum_.terms, "term"), 100 * share);
  }
}

Checker::Trial Checker::run_probes(const Subject& subject, const Arithmetic& model,
                                   const std::vector<Probe>& probes, int launches) {
  Trial trial;
  trial.verdict.status = Status::pass;
  double coverage = 0;
  for (const Probe& probe : probes) {
    if (probe.kind == ProbeKind::integer) coverage += probe.term_share;
    if (!is_finding(trial.verdict.status)) run_probe(subject, model, probe, launches, trial);
  }
  trial.verdict.check.term_coverage = std::round(coverage * 1e9) / 1e9;
  return trial;
}

std::vector<Arithmetic> Checker::models_explaining_output(const Subject& subject,
                                                          const Probe& probe, double wrong_share) {
  const Arithmetic& claimed = subject.claims.arithmetic;
  const auto expectation = expect(probe);
  std::vector<Arithmetic> models = looser_models(claimed, op_.precision());
  std::erase_if(models, [&](const Arithmetic& model) {
    // Narrow sums spoil many elements, and their probes might overlook a fault in a few.
    if (has_narrow_sums(model) && !has_narrow_sums(claimed) && wrong_share < 0.02) return true;
    const Tolerance tolerance =
        tolerance_for(probe, model, op_.precision(), sum_, expectation->summary);
    const Tally tally = subject.stage.compare(sum_.output, expectation, tolerance);
    // The worst element alone would let TF32 stand for bf16.
    const auto count = static_cast<double>(expectation->count);
    const bool typical = probe.kind != ProbeKind::real ||
                         std::sqrt(tally.ee_over_v / count) <= 1.5 + 6 / std::sqrt(count);
    return tally.faults() > 0 || bias_share(tally, tolerance) > 1 || !typical;
  });
  return models;
}

Verdict Checker::diagnose(const Subject& subject, const Trial& declared) {
  if (!declared.inexact_on) return declared.verdict;
  const Arithmetic& claimed = subject.claims.arithmetic;
  // A model must explain the very output that failed, or a flaky result could pass on a retry.
  for (const Arithmetic& model :
       models_explaining_output(subject, *declared.inexact_on, declared.wrong_share)) {
    const Verdict looser = run_probes(subject, model, probes_for(model), options_.repeat).verdict;
    if (is_finding(looser.status)) continue;

    // Allowed arithmetic passes only where exact probes still see every term.
    const bool allowed = objection(model, op_.precision()).empty();
    const bool passes = allowed && looser.status == Status::pass &&
                        model.transform == Transform::none &&
                        (!generated_ || looser.check.term_coverage == 1);
    Verdict verdict = passes ? looser : declared.verdict;
    verdict.check.behaves_like = likeness(model, claimed);
    if (!passes) {
      verdict.status = Status::imprecise;
      verdict.reason = fmt::format(
          "{}, behaves like {}; {}",
          allowed ? "less precise than it declares" : "asked for " + asked_for(op_.precision()),
          verdict.check.behaves_like, verdict.reason);
    }
    return verdict;
  }
  return declared.verdict;
}

Verdict Checker::check(const Subject& subject) {
  const Arithmetic& claimed = subject.claims.arithmetic;
  return diagnose(subject, run_probes(subject, claimed, probes_for(claimed), options_.repeat));
}

void Checker::recheck(const Subject& subject, Verdict& verdict) {
  Verdict again =
      diagnose(subject, run_probes(subject, subject.claims.arithmetic, {main_probe_}, 1));
  verdict.check.probes.emplace_back(again.check.probes.back()).name += " after timing";
  if (again.status == Status::pass) return;
  verdict.status = again.status;
  verdict.reason = "after timing, " + again.reason;
  verdict.check.mismatch = std::move(again.check.mismatch);
  verdict.check.behaves_like = std::move(again.check.behaves_like);
}

Bindings Checker::load_for_timing(const Subject& subject) {
  subject.stage.load(main_probe_, subject.claims.alignment, options_.misalign);
  return subject.stage.bind(subject.runner.workspace_bytes());
}

}  // namespace dnnbench
