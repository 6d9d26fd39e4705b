#include "check/fused_probes.h"

#include <algorithm>
#include <bitset>

#include "check/error_model.h"

namespace dnnbench {
namespace {

constexpr std::size_t kTrials = 256;
constexpr double kMostRounds = 8;
constexpr int kSaturatingExponent = 6;  // Takes inputs of activations past where exp() overflows.

using Trials = std::array<double, kTrials>;
using Hits = std::bitset<kTrials>;

double share(const Hits& hits) { return static_cast<double>(hits.count()) / kTrials; }

// The size of sum that the first step with a shape of its own, or else the output type, calls for.
double wanted_size(const Product& op) {
  double gain = 1;
  for (const PostStep& step : op.post.steps) {
    if (step.reach() > 0) return step.reach() / gain;
    if ((step.kind == PostKind::scale || step.kind == PostKind::linear) && step.a != 0)
      gain *= std::abs(step.a);
  }
  return saturates(op.types.output) ? format_of(op.types.output).largest / 4 / gain : 0;
}

int nearest_exponent(double value) {
  return static_cast<int>(std::clamp(std::round(std::log2(value)), -200.0, 200.0));
}

// The powers of two that the factors can multiply a sum by, nearest to `wanted` first. In f16 they
// keep sums of size `deviation` below `ceiling`, since intermediate values may be as short.
std::vector<int> exponents(const Values& factor, int wanted, double deviation, double ceiling) {
  const DataType input = factor.type;
  int least = -40;
  int most = 40;
  if (input == DataType::i8 || input == DataType::f16) most = 14;
  if (is_fp8(input)) most = input == DataType::f8e4m3 ? 16 : 28;
  if (size_of(input) == 1 && factor.fill.amplitude > 1) most -= 8;
  if (size_of(input) == 1)
    least = input == DataType::i8 ? 0 : 2 * std::ilogb(format_of(input).smallest_normal);
  if (input == DataType::f16) {
    least = -8;
    most = std::clamp(nearest_exponent(ceiling / deviation), least, most);
  }
  wanted = std::clamp(wanted, least, most);
  std::vector<int> all;
  for (int exponent = std::max(least, wanted - 16); exponent <= std::min(most, wanted + 16);
       ++exponent)
    all.push_back(exponent);
  std::ranges::stable_sort(all, {}, [&](int exponent) { return std::abs(exponent - wanted); });
  return all;
}

// A few hundred elements with the distribution of a probe's, taken through the fused steps.
class Model {
 public:
  Model(const Product& op, const Arithmetic& arithmetic)
      : op_(op), sum_(op.contraction()), arithmetic_(arithmetic) {
    for (std::size_t i = 0; i < kTrials; ++i) {
      for (std::size_t draw = 0; draw < 12; ++draw)
        normal_[i] += random_bits(draw, static_cast<std::int64_t>(i)) * 0x1p-32 - 0.5;
    }
  }

  // Multiplies the sums by about 2^exponent, and sizes each side input `boost` times like what it
  // joins. Returns the exact factor.
  double scale(Probe& probe, int exponent, double boost = 1) const {
    const bool integer = probe.kind == ProbeKind::integer;
    const float most = integer && op_.types.input == DataType::i8 ? 127 : HUGE_VALF;
    const float data = probe.inputs[sum_.data.tensor].fill.unit =
        std::min(std::ldexp(1.0F, exponent / 2), most);
    const float weights = probe.inputs[sum_.weights.tensor].fill.unit =
        std::min(std::ldexp(1.0F, exponent - exponent / 2), most);
    const double gain = static_cast<double>(data) * weights;
    double size = boost * gain * (integer ? std::max(probe.live_scale, 1.0) : probe.live_scale);
    probe.term = 0;
    probe.scale *= gain;
    probe.live_scale *= gain;
    probe.key += fmt::format(" 2^{}", exponent);
    for (const PostStep& step : op_.post.steps) {
      if (step.has_side_input()) {
        const double wanted =
            step.kind == PostKind::mul ? 1 : size / std::max(std::abs(step.a), 1e-30);
        size_side_input(probe.inputs[step.tensor], integer ? wanted / 2 : wanted, integer);
      }
      if (step.kind == PostKind::scale || step.kind == PostKind::linear)
        size = size * std::abs(step.a) + std::abs(step.b);
      if (step.kind == PostKind::sigmoid || step.kind == PostKind::tanh) size = std::min(size, 1.0);
      if (step.is_clamp()) size = std::min(size, std::max(-step.a, step.b));
    }
    return gain;
  }

  // Which elements fail their check if `change` is added to or taken from their sums. Sums are
  // multiples of `grid`, and with `sign` -1 everything additive is negated.
  Hits shows(const Probe& probe, double change, double grid, double sign) const {
    const FusedBound bound = fused_bound(
        probe, tolerance_for(probe, arithmetic_, op_.types, sum_, {}), arithmetic_, op_);
    std::array<double, 2 * kTrials> values;
    std::array<double, 2 * kTrials> slack;
    std::array<double, 2 * kTrials> side;
    for (std::size_t i = 0; i < kTrials; ++i) {
      values[i] = sign * grid * std::round(normal_[i] * probe.live_scale / grid);
      values[kTrials + i] = values[i] + (i % 2 == 0 ? sign : -sign) * change;
    }
    bound.start({values, slack}, nullptr);
    carry_chain(
        op_.post, op_.types.output, bound.steps, {values, slack}, [&](const PostStep& step) {
          Values input = probe.inputs[step.tensor];
          input.fill.key = step.tensor;  // The plan must not depend on the seed.
          for (std::size_t i = 0; i < kTrials; ++i)
            side[i] = side[kTrials + i] =
                (step.kind == PostKind::mul ? 1 : sign) * input.at(static_cast<std::int64_t>(i));
          return side.data();
        });
    const Tolerance tolerance = slack_tolerance(op_.types.output);
    Hits hits;
    with_type(op_.types.output, [&]<class T>(T) {
      for (std::size_t i = 0; i < kTrials; ++i) {
        // The faulty algorithm may use its slack to hide.
        hits[i] = judge_bounded(tolerance, narrow<T>(values[kTrials + i]), values[i],
                                slack[i] + slack[kTrials + i] / 4)
                      .faults() > 0;
      }
    });
    return hits;
  }

 private:
  static void size_side_input(Values& values, double size, bool integer) {
    int least = values.type == DataType::f16 ? -12 : -60;
    int most = values.type == DataType::f16 ? 12 : 60;
    if (is_integer(values.type)) {
      least = integer ? 0 : 1;
      most = values.type == DataType::i8 ? 5 : 20;
    }
    values.fill.amplitude = integer ? 2 : 0;
    values.fill.unit = std::ldexp(1.0F, std::clamp(nearest_exponent(size), least, most));
  }

  const Product& op_;
  Contraction sum_;
  const Arithmetic& arithmetic_;
  Trials normal_{};
};

struct Design {
  IntegerPlan plan;
  int exponent = 0;
  bool mirrored = false;  // Each probe has a twin with the opposite sums.
  double visible = -1;    // The share of the elements in which one wrong term shows.
};

// From the most live terms to none. Narrow sums would round before their terms cancel.
std::vector<IntegerPlan> plans_to_try(const Product& op, const Arithmetic& arithmetic) {
  const Contraction sum = op.contraction();
  Precision precision = op.types;
  if (size_of(precision.output) == 1) precision.output = DataType::f32;
  IntegerPlan plan = plan_integers(arithmetic, precision, sum);
  std::vector<IntegerPlan> plans;
  if (plan.amplitude > 1) plans.push_back(plan);
  plan.amplitude = 1;
  plans.push_back(plan);
  for (const double live_terms : {256, 32, 4, 0}) {
    const double fraction = live_terms / static_cast<double>(sum.terms);
    if (has_narrow_sums(arithmetic) || sum.slices < 2 || fraction >= plan.live_fraction) continue;
    plans.push_back({1, fraction, plan.masks});
  }
  return plans;
}

std::vector<int> integer_exponents(const Product& op, const Arithmetic& arithmetic,
                                   const Probe& probe) {
  const double wanted = wanted_size(op);
  const bool short_inside = has_narrow_sums(arithmetic) || arithmetic.narrow_transform;
  return exponents(probe.inputs[op.contraction().data.tensor],
                   wanted > 0 ? nearest_exponent(wanted / std::max(probe.live_scale, 1.0)) : 0,
                   probe.scale, short_inside ? 0x1p8 : HUGE_VAL);
}

Design design_integers(const Product& op, const Arithmetic& arithmetic) {
  const Model model(op, arithmetic);
  Design best;
  for (const IntegerPlan& plan : plans_to_try(op, arithmetic)) {
    const Probe base = planned_probes(op, arithmetic, plan, 0).front();
    for (const int exponent : integer_exponents(op, arithmetic, base)) {
      Probe probe = base;
      const double term = model.scale(probe, exponent);
      const Hits alone = model.shows(probe, term, term, 1);
      const Hits either = alone.all() ? alone : alone | model.shows(probe, term, term, -1);
      // A twin pays if it adds more than a fresh probe would.
      const bool mirrored = 1 - share(either) < std::pow(1 - share(alone), 2) / 2;
      const double visible = share(mirrored ? either : alone);
      if (visible == 1) return {plan, exponent, mirrored, 1};
      if (visible > best.visible) best = {plan, exponent, mirrored, visible};
    }
  }
  return best;
}

Probe mirror(Probe probe, const Product& op) {
  probe.key += " mirrored";
  probe.inputs[op.contraction().weights.tensor].fill.unit *= -1;
  for (const PostStep& step : op.post.steps) {
    if (step.kind == PostKind::bias || step.kind == PostKind::add)
      probe.inputs[step.tensor].fill.unit *= -1;
  }
  return probe;
}

struct Response {
  int exponent = 0;
  double share = 0;  // Of the elements that show half a typical sum.
};

std::vector<int> real_exponents(const Product& op, int wanted) {
  return exponents({op.types.input}, wanted, real_probe(op, 0).scale, 0x1p9);
}

// The natural size, unless another makes far more outputs respond.
Response find_response(const Product& op) {
  const Arithmetic plain;
  const Model model(op, plain);
  const Probe base = real_probe(op, 0);
  const double wanted = wanted_size(op);
  const int free_choice = op.types.input == DataType::i8 ? 14 : 0;
  Response best{0, -1};
  for (const int exponent :
       real_exponents(op, wanted > 0 ? nearest_exponent(wanted / base.scale) : free_choice)) {
    Probe probe = base;
    model.scale(probe, exponent);
    const double responding = share(model.shows(probe, probe.scale / 2, probe.scale / 1024, 1));
    if (responding > 1.5 * best.share) best = {exponent, responding};
    if (best.share > 0.4) break;
  }
  return best;
}

Probe extreme_probe(const Product& op, const std::string& name, std::uint64_t key) {
  Probe probe = real_probe(op, key);
  probe.name = probe.key = name;
  probe.kind = ProbeKind::extreme;
  return probe;
}

// Both ends of the range of the output and, in fp8, of each factor.
std::vector<Probe> range_probes(const Product& op, const Model& model, std::uint64_t seed) {
  std::vector<Probe> probes;
  const auto add = [&](const std::string& name) -> Probe& {
    return probes.emplace_back(
        extreme_probe(op, name, derive_key(derive_key(seed, 5), std::ssize(probes))));
  };
  const double wanted = wanted_size(op) / real_probe(op, 0).scale;
  if (wanted > 0) {
    const int large = nearest_exponent(wanted) + kSaturatingExponent;
    const int possible = real_exponents(op, op.types.input == DataType::i8 ? 14 : large).front();
    // Side inputs make up for what the factors cannot reach.
    model.scale(add("saturating"), possible, std::ldexp(1.0, std::clamp(large - possible, 0, 16)));
  }
  const FloatFormat output = format_of(op.types.output);
  if (is_fp8(op.types.output))
    model.scale(
        add("subnormal"),
        real_exponents(op, nearest_exponent(wanted * 4 * output.smallest_normal / output.largest))
            .front());
  if (!is_fp8(op.types.input)) return probes;
  const FloatFormat input = format_of(op.types.input);
  const int top = std::ilogb(input.largest);
  const int bottom = std::ilogb(input.smallest_normal) + 1;
  const Contraction sum = op.contraction();
  for (const auto& [name, large, small] :
       {std::tuple{"large-data", sum.data.tensor, sum.weights.tensor},
        {"large-weights", sum.weights.tensor, sum.data.tensor}}) {
    Probe& probe = add(name);
    model.scale(probe, top + bottom);
    probe.inputs[large].fill.unit = std::ldexp(1.0F, top);
    probe.inputs[small].fill.unit = std::ldexp(1.0F, bottom);
  }
  return probes;
}

// One large product decides amax: near the output's end with each sign, and near its start.
std::vector<Probe> peak_probes(const Product& op, const Model& model, std::uint64_t seed) {
  const std::vector<TensorSpec> specs = op.tensors();
  const Contraction sum = op.contraction();
  const int exponent =
      exponents({op.types.input}, wanted_size(op) > 0 ? nearest_exponent(wanted_size(op)) : 8, 1,
                0x1p9)
          .front();
  std::vector<Probe> probes;
  for (const auto& [name, at_end, sign] : {std::tuple{"peak-last", true, 1.0F},
                                           {"peak-negative", true, -1.0F},
                                           {"peak-first", false, 1.0F}}) {
    Probe& probe = probes.emplace_back(
        extreme_probe(op, name, derive_key(derive_key(seed, 7), std::ssize(probes))));
    const double others = probe.scale;
    const double peak = model.scale(probe, exponent, 1 / (64 * others));
    probe.scale = probe.live_scale = peak * (1 + others / 4096);
    for (const std::size_t tensor : {sum.data.tensor, sum.weights.tensor}) {
      Fill& fill = probe.inputs[tensor].fill;
      fill.spike_index = at_end ? specs[tensor].layout.elements() - 1 : 0;
      fill.spike = (tensor == sum.data.tensor ? sign : 1) * fill.unit;
      fill.unit /= 64;
    }
  }
  return probes;
}

}  // namespace

std::vector<Probe> fused_probes(const Product& op, const Arithmetic& arithmetic,
                                std::uint64_t seed) {
  const Model model(op, arithmetic);
  const Design design = design_integers(op, arithmetic);
  // Fresh data gives each element another chance, until one in a thousand is left.
  const double needed = design.visible < 0.1 || design.visible == 1
                            ? 1
                            : std::ceil(std::log(1e-3) / std::log(1 - design.visible));
  const double rounds = std::min(needed, std::ceil(kMostRounds / design.plan.masks));
  std::vector<Probe> probes;
  for (int round = 0; round < rounds; ++round) {
    for (Probe& probe :
         planned_probes(op, arithmetic, design.plan, derive_key(derive_key(seed, 1), round))) {
      probe.key += fmt::format(" #{}", round);
      probe.term_share /= rounds * (design.mirrored ? 2 : 1);

      model.scale(probe, design.exponent);
      probes.push_back(probe);
      if (design.mirrored) probes.push_back(mirror(probe, op));
    }
  }
  number_probes(probes);
  if (const double visible = 1 - std::pow(1 - design.visible, rounds); visible < 0.95) {
    probes.front().caveat = fmt::format(
        "a single wrong term would show in only about {:.0f}% of the elements", 100 * visible);
  }

  // Where most terms cancel, so could a fault. Exact sums of all terms also test the rounding.
  if (const IntegerPlan dense = plans_to_try(op, arithmetic).front();
      dense.live_fraction > design.plan.live_fraction ||
      (dense.amplitude > design.plan.amplitude && size_of(op.types.output) == 1)) {
    Probe& probe =
        probes.emplace_back(planned_probes(op, arithmetic, dense, derive_key(seed, 6)).front());
    probe.name = "dense";
    probe.term_share = 0;
    model.scale(probe, integer_exponents(op, arithmetic, probe).front());
  }

  std::ranges::move(range_probes(op, model, seed), std::back_inserter(probes));
  if (op.post.has(PostKind::amax))
    std::ranges::move(peak_probes(op, model, seed), std::back_inserter(probes));
  return probes;
}

Probe responsive_probe(const Product& op, std::uint64_t seed) {
  const Response response = find_response(op);
  Probe probe = real_probe(op, seed);
  Model(op, {}).scale(probe, response.exponent);
  if (response.share < 0.1)
    probe.doubt = "after these steps, the output hardly depends on the sums";
  return probe;
}

}  // namespace dnnbench
