#include "check/checker.h"

#include "check/error_model.h"

#include <algorithm>
#include <cmath>

namespace dnnbench {
namespace {

// Lost precision spoils many elements. Less than this share is a fault in a few.
constexpr double kWidespread = 0.02;
// Enough to name a kind of arithmetic that fails the algorithm in any case.
constexpr std::size_t kProbesToDiagnose = 16;

std::string asked_for(const Precision& precision) {
  return std::string(precision.tf32 ? "tf32" : name(precision.input)) +
         (size_of(precision.input) == 2 ? fmt::format(" with {} sums", name(precision.accumulator))
                                        : "");
}

// Names only the loosest trait, since the milder ones are assumed along with it.
std::string likeness(const Arithmetic& model, const Arithmetic& declared) {
  if (model.short_functions != declared.short_functions) return "11-bit functions";
  if (model.fast_accumulation != declared.fast_accumulation) return "fast accumulation";
  if (model.narrow_accumulator != declared.narrow_accumulator) return "a 16-bit accumulator";
  if (model.narrow_partial_sums != declared.narrow_partial_sums) return "16-bit partial sums";
  if (model.operands != declared.operands)
    return model.operands == Operands::tf32 ? "TF32" : "bf16";
  if (model.narrow_transform != declared.narrow_transform) return "a 16-bit transform";
  return model.tensor_cores != declared.tensor_cores ? "truncating accumulation" : "f32";
}

// Several errors, none as large as the smallest term of an integer probe, are roundings.
bool is_finer_than_a_term(const Trial& trial, const Probe& probe) {
  const std::optional<Mismatch>& worst = trial.verdict.check.mismatch;
  return probe.kind == ProbeKind::integer && trial.wrong_share > 0 && worst && worst->expected &&
         std::abs(worst->got - *worst->expected) < probe.term;
}

void overrule(Verdict& verdict, Verdict later, std::string_view when) {
  if (later.status == Status::pass) return;
  verdict.status = later.status;
  verdict.reason = fmt::format("{}, {}", when, later.reason);
  verdict.check.mismatch = std::move(later.check.mismatch);
  verdict.check.behaves_like = std::move(later.check.behaves_like);
}

}  // namespace

void require_coverage(Verdict& verdict) {
  double& coverage = verdict.check.term_coverage;
  if (coverage > 1 - 1e-9) coverage = 1;
  if (verdict.status != Status::pass || coverage == 0 || coverage == 1) return;
  verdict.status = Status::unchecked;
  verdict.reason = fmt::format(
      "no error was seen, but sums this long stay exact in 16 bits only in parts, and those cover "
      "{:.1f}% of the terms",
      100 * coverage);
}

Checker::Checker(const Operator& op, const CheckOptions& options, std::optional<Probe> given,
                 std::int64_t device_room)
    : op_(op),
      options_(options),
      exam_(make_exam(op, options, device_room)),
      generated_(!given),
      main_probe_(given ? std::move(*given) : exam_->main_probe()),
      prober_(*exam_, options.misalign) {}

const std::vector<Probe>& Checker::probes_for(const Arithmetic& model) {
  for (const auto& [arithmetic, probes] : planned_) {
    if (arithmetic == model) return probes;
  }
  std::vector<Probe> probes = generated_ ? exam_->special_probes(model) : std::vector<Probe>{};
  probes.push_back(main_probe_);
  return planned_.emplace_back(model, std::move(probes)).second;
}

Trial Checker::run_all(const Subject& subject, const Arithmetic& model, std::size_t most_probes) {
  std::vector<Probe> probes = probes_for(model);
  probes.resize(std::min(probes.size() - 1, most_probes));
  probes.push_back(main_probe_);
  Trial trial = prober_.run(subject, model, probes, options_.repeat);
  if (generated_) require_coverage(trial.verdict);
  return trial;
}

Arithmetic Checker::accepted_model(const Subject& subject, const Verdict& verdict) const {
  const Arithmetic& claimed = subject.claims.arithmetic;
  for (const Arithmetic& model : exam_->looser_models(claimed)) {
    if (likeness(model, claimed) == verdict.check.behaves_like) return model;
  }
  return claimed;
}

std::optional<Verdict> Checker::judge_as(const Subject& subject, const Arithmetic& model,
                                         const Trial& failed, const Probe& probe) {
  const Arithmetic& claimed = subject.claims.arithmetic;
  const bool allowed = objection(model, op_.types).empty();
  const bool direct = model.transform == Transform::none;
  const Verdict looser = run_all(subject, model, allowed ? SIZE_MAX : kProbesToDiagnose).verdict;
  // A transform under a bound that means nothing would explain any fault.
  if (is_finding(looser.status) || (!direct && looser.status != Status::pass)) return std::nullopt;

  const bool passes = allowed && direct && looser.status == Status::pass;
  // Narrow sums miss an exact probe every time. What is exact on a second try was flaky.
  if (probe.kind == ProbeKind::integer && !prober_.run(subject, claimed, {probe}, 1).inexact_on)
    return std::nullopt;
  Verdict verdict = passes ? looser : failed.verdict;
  verdict.check.behaves_like = likeness(model, claimed);
  if (!passes) {
    verdict.status = Status::imprecise;
    verdict.reason =
        fmt::format("{}, behaves like {}; {}",
                    allowed ? "less precise than it declares" : "asked for " + asked_for(op_.types),
                    verdict.check.behaves_like, verdict.reason);
  }
  return verdict;
}

Verdict Checker::diagnose(const Subject& subject, const Trial& trial) {
  if (!trial.inexact_on) return trial.verdict;
  const Probe& probe = *trial.inexact_on;
  const Arithmetic& claimed = subject.claims.arithmetic;
  // A model must explain the very output that failed, or a flaky result could pass on a retry.
  std::vector<Arithmetic> models = exam_->looser_models(claimed);
  const bool is_product = dynamic_cast<const Product*>(&op_) != nullptr;
  std::erase_if(models, [&](const Arithmetic& model) {
    const bool coarse = probe.kind == ProbeKind::integer ||
                        (is_product && has_narrow_sums(model) != has_narrow_sums(claimed));
    return (coarse && trial.wrong_share < kWidespread && !is_finer_than_a_term(trial, probe)) ||
           !prober_.is_explained_by(subject, model, probe);
  });
  try {
    for (const Arithmetic& model : models) {
      if (auto verdict = judge_as(subject, model, trial, probe)) return std::move(*verdict);
    }
  } catch (const Declined&) {
    subject.stage.forget_inputs();  // Declining to run again does not undo the failure.
  }
  return trial.verdict;
}

std::optional<Verdict> Checker::check(const Subject& subject, std::size_t countdown, Trial& trial) {
  const std::vector<Probe>& probes = probes_for(subject.claims.arithmetic);
  if (countdown >= probes.size()) return std::nullopt;
  prober_.run_probe(subject, subject.claims.arithmetic, probes[probes.size() - 1 - countdown],
                    options_.repeat, trial);
  if (countdown > 0 && !is_finding(trial.verdict.status)) return std::nullopt;
  trial.verdict.check.term_coverage = term_coverage(probes);
  if (generated_) require_coverage(trial.verdict);
  return diagnose(subject, trial);
}

Verdict Checker::check(const Subject& subject) {
  Trial trial;
  for (std::size_t countdown = count_probes(subject);;) {
    if (std::optional<Verdict> verdict = check(subject, --countdown, trial))
      return std::move(*verdict);
  }
}

Bindings Checker::load_for_timing(const Subject& subject) {
  subject.stage.load(main_probe_, subject.claims.alignment, options_.misalign);
  return subject.stage.bind(subject.runner.workspace_bytes());
}

void Checker::inspect_timed(const Subject& subject, Verdict& verdict) {
  const Trial trial = prober_.inspect(subject, accepted_model(subject, verdict), main_probe_);
  overrule(verdict, diagnose(subject, trial), "while being timed");
}

void Checker::recheck(const Subject& subject, Verdict& verdict) {
  const Verdict again =
      diagnose(subject, prober_.run(subject, accepted_model(subject, verdict), {main_probe_}, 1));
  verdict.check.probes.emplace_back(again.check.probes.back()).name += " after timing";
  overrule(verdict, again, "after timing");
}

}  // namespace dnnbench
