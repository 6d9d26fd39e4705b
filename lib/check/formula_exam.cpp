#include "check/formula_exam.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "check/error_model.h"
#include "core/parallel.h"
#include "core/reorder.h"
#include "core/simd.h"
#include "core/text.h"

namespace dnnbench {
namespace {

constexpr std::string_view kOwnMask =
    "its dropout mask cannot be reproduced, so the same plan was checked at rate 0, and at the "
    "real rate only for the mean and the spread that a mask gives";
constexpr std::string_view kNarrowRange =
    "it declares that it takes moderate inputs only, so the probes with large ones were left out";

Memory in_storage_order(const Memory& dense, const Layout& layout) {
  const Layout logical = Layout::row_major(layout.shape);
  if (logical.same_storage(layout)) return dense;
  Memory stored = allocate_scratch(layout.span() * size_of(DataType::f64));
  reorder({dense.get(), DataType::f64, logical}, stored.get(), DataType::f64, layout);
  return stored;
}

struct Totals {
  double only_finite;
  double unbounded;
  double squared_slack;
  double squared_values;
};

Totals totals_of(const double* values, const double* slack, std::int64_t count) {
  Totals totals{};
  vectorized([&](auto) {
    double only_finite = 0;
    double unbounded = 0;
    double squared_slack = 0;
    double squared_values = 0;
#pragma omp simd reduction(+ : only_finite, unbounded, squared_slack, squared_values)
    for (std::int64_t i = 0; i < count; ++i) {
      const bool marked = slack[i] == kAnyFinite || slack[i] == kAnything || slack[i] == kMustBeNan;
      only_finite += slack[i] == kAnyFinite ? 1 : 0;
      unbounded += marked ? 1 : 0;
      squared_slack += (1 - marked) * slack[i] * slack[i];
      squared_values += values[i] * values[i];
    }
    totals = {only_finite, unbounded, squared_slack, squared_values};
  });
  return totals;
}

// Besides the tensors themselves: an f64 copy of each input, and values and slack in two layouts.
void require_room(const std::vector<TensorSpec>& specs) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : specs)
    bytes += spec.layout.elements() * (spec.role == Role::input ? 16 : 48);
  if (bytes > (64 << 20) && bytes > available_host_memory())
    throw OutOfMemory("the reference needs {} of host memory, but {} is available",
                      format_bytes(bytes), format_bytes(available_host_memory()));
}

Expectation to_expectation(BoundedTensor tensor, const Layout& layout) {
  Expectation expectation{.count = layout.span()};
  Magnitudes& summary = expectation.summary;
  std::mutex mutex;
  parallel_ranges(expectation.count, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    const Totals part =
        totals_of(as<double>(tensor.values) + begin, as<double>(tensor.slack) + begin, end - begin);
    const std::scoped_lock lock(mutex);
    expectation.only_finite += std::llround(part.only_finite);
    expectation.unbounded += std::llround(part.unbounded);
    summary.rms += part.squared_slack;
    summary.output_rms += part.squared_values;
  });
  if (!std::isfinite(summary.rms + summary.output_rms))
    throw Unsupported("these inputs overflow the f64 reference");
  summary.rms = std::sqrt(summary.rms / static_cast<double>(expectation.count));
  summary.output_rms = std::sqrt(summary.output_rms / static_cast<double>(expectation.count));
  // The second takes the memory that the first has left.
  expectation.values = in_storage_order(std::exchange(tensor.values, {}), layout);
  expectation.magnitudes = in_storage_order(tensor.slack, layout);
  return expectation;
}

// An output that is 0 whatever the inputs, such as dq with one key, casts no doubt by itself.
std::string doubt_about(const Criteria& criteria, const std::vector<TensorSpec>& specs,
                        ProbeKind kind) {
  bool all_zero = true;
  bool any_free = false;
  for (const Criterion& output : criteria.outputs) {
    const Magnitudes& summary = output.expectation->summary;
    any_free |= output.expectation->unbounded == output.expectation->count;
    if (summary.output_rms <= std::min(1e-10, summary.rms)) continue;
    all_zero = false;
    if (summary.rms >= kMeaninglessShare * summary.output_rms) {
      return fmt::format("its arithmetic may err by {:.0f}% of a typical element of {}",
                         100 * summary.rms / summary.output_rms, specs[output.tensor].name);
    }
  }
  if (all_zero && any_free) return "every result is zero or unspecified";
  return all_zero && kind == ProbeKind::user ? "with these inputs every result is zero" : "";
}

class FormulaExam final : public Exam {
 public:
  FormulaExam(const Formula& op, const CheckOptions& options)
      : op_(op), specs_(op.tensors()), scenarios_(op.scenarios()), seed_(options.seed) {
    require_room(specs_);
    main_ = build(scenarios_.size() - 1);
    main_.kind = ProbeKind::real;
    // Each probe costs a few times the operator's own work.
    const double budget = options.reference_gflop * 1e9;
    if (op.flops() > budget / 10) share_ = budget / 10 / op.flops();
  }

  Probe main_probe() const override { return main_; }

  std::vector<Probe> special_probes(const Arithmetic& model) const override {
    const std::optional<std::size_t> rate = model.own_dropout ? op_.dropout_rate() : std::nullopt;
    std::vector<Probe> probes;
    bool left_out = false;
    for (std::size_t i = 0; i < scenarios_.size() - (rate ? 0 : 1); ++i) {
      const bool too_wide = scenarios_[i].wide_range && model.narrow_range;
      left_out |= too_wide;
      if (too_wide || (scenarios_[i].shows_mask && !rate)) continue;
      Probe& probe = probes.emplace_back(i + 1 < scenarios_.size() ? special(i) : main_);
      if (!rate || scenarios_[i].shows_mask) continue;
      probe.key = probe.name += "-at-rate-0";
      probe.inputs[*rate].given = std::make_shared<const std::vector<double>>(1);
      probe.caveat = kOwnMask;
    }
    if (left_out && !probes.empty()) probes.front().caveat = kNarrowRange;
    return probes;
  }

  Criteria criteria(const Probe& probe, const Arithmetic& model) override {
    Roundoffs errors = roundoffs_of(model, op_.types);
    const std::optional<std::size_t> rate = op_.dropout_rate();
    errors.alike = probe.kind == ProbeKind::user;
    // Only matrix products may go through tensor cores without a word of it.
    if (op_.is_memory_bound()) errors.truncates = model.tensor_cores;
    errors.own_dropout = model.own_dropout && rate && probe.inputs[*rate].at(0) > 0;
    const std::string key =
        fmt::format("{} {} {} {} {} {} {}", probe.key, errors.partial_sums, errors.compute,
                    errors.functions, errors.operands, errors.truncates, errors.own_dropout);
    return cache_.get(key, [&] { return derive(probe, errors); });
  }

  void forget_large_references() override { cache_.clear_if_large(); }

  std::vector<Arithmetic> looser_models(const Arithmetic& declared) const override {
    std::vector<Arithmetic> models = dnnbench::looser_models(declared, op_.types);
    std::erase_if(models, [](const Arithmetic& model) { return model.narrow_accumulator; });
    if (!declared.short_functions) models.insert(models.begin(), declared)->short_functions = true;
    return models;
  }

 private:
  Probe build(std::size_t index) const {
    const Scenario& scenario = scenarios_[index];
    Probe probe{.name = scenario.name, .key = scenario.name, .kind = ProbeKind::extreme};
    probe.inputs =
        keyed_inputs(op_, derive_key(derive_key(seed_, 2), static_cast<std::int64_t>(index) + 1));
    scenario.adjust(probe.inputs);
    return probe;
  }

  // Some take a copy of a whole tensor, so they are built once, and only if they are needed.
  const Probe& special(std::size_t index) const {
    if (!specials_.contains(index)) specials_[index] = build(index);
    return specials_[index];
  }

  Criteria derive(const Probe& probe, const Roundoffs& errors) const {
    BoundedTensors tensors = reference_outputs(op_, {specs_, probe.inputs, errors, share_});
    Criteria criteria;
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (specs_[i].role != Role::output) continue;
      Tolerance tolerance = slack_tolerance(specs_[i].type);
      tolerance.bias = tensors[i].noise.bias;
      tolerance.bias_sigmas = tensors[i].noise.sigmas;
      tolerance.may_grow = tensors[i].noise.may_grow;
      if (probe.kind == ProbeKind::real) tolerance.least_rms = tensors[i].noise.least_rms;
      criteria.outputs.push_back({i,
                                  std::make_shared<const Expectation>(
                                      to_expectation(std::move(tensors[i]), specs_[i].layout)),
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
  std::vector<Scenario> scenarios_;
  std::uint64_t seed_;
  Probe main_;
  mutable std::map<std::size_t, Probe> specials_;
  double share_ = 1;
  CriteriaCache cache_;
};

}  // namespace

std::unique_ptr<Exam> make_formula_exam(const Formula& op, const CheckOptions& options) {
  return std::make_unique<FormulaExam>(op, options);
}

}  // namespace dnnbench
