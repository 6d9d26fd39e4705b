#include "check/formula_exam.h"

#include <algorithm>

#include "check/error_model.h"
#include "core/reorder.h"

namespace dnnbench {
namespace {

constexpr std::string_view kOwnMask =
    "its dropout mask cannot be reproduced, so the same plan was checked at rate 0, and at the "
    "real rate only against what any mask could give";

Memory in_storage_order(const Memory& dense, const Layout& layout) {
  const Layout logical = Layout::row_major(layout.shape);
  if (logical.same_storage(layout)) return dense;
  Memory stored = allocate_scratch(layout.span() * size_of(DataType::f64));
  reorder({dense.get(), DataType::f64, logical}, stored.get(), DataType::f64, layout);
  return stored;
}

Expectation to_expectation(const BoundedTensor& tensor, const Layout& layout) {
  Expectation expectation{.count = layout.span(),
                          .values = in_storage_order(tensor.values, layout),
                          .magnitudes = in_storage_order(tensor.slack, layout)};
  Magnitudes& summary = expectation.summary;
  for (std::int64_t i = 0; i < expectation.count; ++i) {
    const double value = as<double>(tensor.values)[i];
    const double slack = as<double>(tensor.slack)[i];
    expectation.only_finite += slack == kAnyFinite ? 1 : 0;
    summary.rms += slack == kAnyFinite || slack == kAnything ? 0 : slack * slack;
    summary.output_rms += value * value;
  }
  if (!std::isfinite(summary.rms + summary.output_rms))
    throw Unsupported("these inputs overflow the f64 reference");
  summary.rms = std::sqrt(summary.rms / static_cast<double>(expectation.count));
  summary.output_rms = std::sqrt(summary.output_rms / static_cast<double>(expectation.count));
  return expectation;
}

// An output that is 0 whatever the inputs, such as dq with one key, casts no doubt by itself.
std::string doubt_about(const Criteria& criteria, const std::vector<TensorSpec>& specs,
                        ProbeKind kind) {
  bool all_zero = true;
  for (const Criterion& output : criteria.outputs) {
    const Magnitudes& summary = output.expectation->summary;
    if (summary.output_rms <= std::min(1e-10, summary.rms)) continue;
    all_zero = false;
    if (summary.rms >= kMeaninglessShare * summary.output_rms) {
      return fmt::format("its arithmetic may err by {:.0f}% of a typical element of {}",
                         100 * summary.rms / summary.output_rms, specs[output.tensor].name);
    }
  }
  return all_zero && kind == ProbeKind::user ? "with these inputs every result is zero" : "";
}

class FormulaExam final : public Exam {
 public:
  FormulaExam(const Formula& op, const CheckOptions& options) : op_(op), specs_(op.tensors()) {
    for (const Scenario& scenario : op.scenarios()) {
      Probe& probe = probes_.emplace_back(
          Probe{.name = scenario.name, .key = scenario.name, .kind = ProbeKind::extreme});
      probe.inputs = keyed_inputs(op, derive_key(derive_key(options.seed, 2), std::ssize(probes_)));
      scenario.adjust(probe.inputs);
    }
    probes_.back().kind = ProbeKind::real;
    // Each probe costs a few times the operator's own work.
    const double budget = options.reference_gflop * 1e9;
    if (op.flops() > budget / 10) share_ = budget / 10 / op.flops();
  }

  Probe main_probe() const override { return probes_.back(); }

  std::vector<Probe> special_probes(const Arithmetic& model) const override {
    const std::optional<std::size_t> rate = op_.dropout_rate();
    if (!rate || !model.own_dropout) return {probes_.begin(), probes_.end() - 1};
    std::vector<Probe> probes = probes_;
    for (Probe& probe : probes) {
      probe.key = probe.name += "-at-rate-0";
      probe.inputs[*rate].given = std::make_shared<const std::vector<double>>(1);
      probe.caveat = kOwnMask;
    }
    return probes;
  }

  Criteria criteria(const Probe& probe, const Arithmetic& model) override {
    Roundoffs errors = roundoffs_of(model, op_.types);
    const std::optional<std::size_t> rate = op_.dropout_rate();
    errors.own_dropout = model.own_dropout && rate && probe.inputs[*rate].at(0) > 0;
    const std::string key =
        fmt::format("{} {} {} {} {} {}", probe.key, errors.compute, errors.functions,
                    errors.operands, errors.truncates, errors.own_dropout);
    return cache_.get(key, [&] { return derive(probe, errors); });
  }

  std::vector<Arithmetic> looser_models(const Arithmetic& declared) const override {
    std::vector<Arithmetic> models = dnnbench::looser_models(declared, op_.types);
    std::erase_if(models, has_narrow_sums);  // Such bounds would explain almost anything.
    return models;
  }

 private:
  Criteria derive(const Probe& probe, const Roundoffs& errors) const {
    const BoundedTensors tensors = reference_outputs(op_, probe.inputs, errors, share_);
    Criteria criteria;
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (specs_[i].role != Role::output) continue;
      Tolerance tolerance = slack_tolerance(specs_[i].type);
      // A user's rows can be alike, and then their errors do not cancel.
      if (probe.kind == ProbeKind::user)
        tolerance.per_value = 4 * (errors.stored + errors.operands) + 256 * errors.compute;
      criteria.outputs.push_back(
          {i, std::make_shared<const Expectation>(to_expectation(tensors[i], specs_[i].layout)),
           tolerance});
    }
    if (errors.own_dropout) {
      if (probe.kind == ProbeKind::user) criteria.doubt = "its dropout mask cannot be reproduced";
    } else if (probe.kind != ProbeKind::extreme) {
      criteria.doubt = doubt_about(criteria, specs_, probe.kind);
    }
    return criteria;
  }

  const Formula& op_;
  std::vector<TensorSpec> specs_;
  std::vector<Probe> probes_;
  double share_ = 1;
  CriteriaCache cache_;
};

}  // namespace

std::unique_ptr<Exam> make_formula_exam(const Formula& op, const CheckOptions& options) {
  return std::make_unique<FormulaExam>(op, options);
}

}  // namespace dnnbench
