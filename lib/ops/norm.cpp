#include "ops/norm.h"

#include <cmath>
#include <numbers>

#include "ops/fuzzing.h"

namespace dnnbench {
namespace {

void take_steps(Norm& norm, const Post& post) {
  for (const PostStep& step : post.steps) {
    if (step.kind == PostKind::add && step.a == 1 && &step == post.steps.data()) {
      norm.has_add = true;
    } else if (step.is_activation() && &step == &post.steps.back()) {
      norm.activation = step;
    } else {
      throw InputError(
          "batchnorm fuses add and then one activation, as in post=add+relu, but not {} there",
          quote(step.to_string()));
    }
  }
}

}  // namespace

const Strings& Norm::passes() {
  static const Strings names{"train", "infer", "bwd"};
  return names;
}

OperatorPtr Norm::parse(Fields& fields, NormKind kind) {
  auto norm = std::make_shared<Norm>();
  norm->kind = kind;
  norm->types = fields.float_precision();
  norm->pass = static_cast<NormPass>(fields.pass(passes()));
  norm->eps = fields.real("eps", norm->eps, 1e-12, 1);
  if (kind == NormKind::batch) {
    norm->images = Spatial::parse(fields);
    norm->momentum = fields.real("momentum", norm->momentum, 0, 1);
    norm->per_activation = fields.flag("per-activation");
    take_steps(*norm, Post::parse(fields.value("post")));
  } else {
    norm->images.shape = {fields.batch('n'), fields.required_size('c', "columns"), 1, 1};
    norm->no_bias = fields.flag("no-bias");
  }
  fields.finish();
  norm->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  if (norm->pass != NormPass::train) norm->momentum = Norm().momentum;  // Only training uses it.
  if (norm->is_batch() && norm->pass != NormPass::infer && norm->grouping().members() == 1)
    throw InputError(
        "batch statistics need more than one value each; raise n, or use the pass infer");
  return norm;
}

std::string Norm::spec() const {
  std::string text =
      is_batch() ? images.shape_text() : fmt::format("n{}c{}", images.shape[0], images.shape[1]);
  text += "," + dnnbench::to_string(types) + (is_batch() ? "," + images.order.to_string() : "") +
          "," + passes()[static_cast<std::size_t>(pass)];
  if (eps != Norm().eps) text += fmt::format(",eps={}", eps);
  if (momentum != Norm().momentum) text += fmt::format(",momentum={}", momentum);
  if (per_activation) text += ",per-activation";
  if (no_bias) text += ",no-bias";
  Post post;
  if (has_add) post.steps.push_back({PostKind::add});
  if (activation) post.steps.push_back(*activation);
  return text + post.attribute();
}

Norm::Grouping Norm::grouping() const {
  const Dims& shape = images.shape;
  if (!is_batch()) return {1, shape[0], shape[1]};
  return per_activation ? Grouping{shape[0], shape[1] * images.cells(), 1}
                        : Grouping{shape[0], shape[1], images.cells()};
}

std::pair<std::vector<TensorSpec>, Norm::Slots> Norm::describe() const {
  const bool backward = pass == NormPass::backward;
  const DataType wide = widened(types.input);
  const Dims& shape = images.shape;
  const TensorSpec like_x = is_batch() ? images.tensor("", Role::input, types.input)
                                       : TensorSpec{"", Role::input, types.input, "nc",
                                                    Layout::row_major({shape[0], shape[1]})};
  Spatial one_image = images;
  one_image.shape[0] = 1;
  const TensorSpec parameter =
      per_activation ? one_image.tensor("", Role::input, wide)
                     : TensorSpec{"", Role::input, wide, "c", Layout::row_major({shape[1]})};
  const TensorSpec statistic =
      is_batch() ? parameter
                 : TensorSpec{"", Role::input, wide, "n", Layout::row_major({shape[0]})};
  TensorList list;
  Slots at;
  // A backward runner makes the forward pass's statistics itself, untimed.
  list.input("x", like_x, backward);
  at.scale = list.input("scale", parameter, backward);
  if (!no_bias && (!backward || activation)) at.bias = list.input("bias", parameter, backward);
  if (has_add && (!backward || activation)) at.z = list.input("z", like_x, backward);
  if (backward) {
    at.dy = list.input("dy", like_x);
    at.dx = list.output("dx", like_x);
    at.dscale = list.output("dscale", parameter);
    if (!no_bias) at.dbias = list.output("dbias", parameter);
    if (has_add) at.dz = list.output("dz", like_x);
    return {list.specs, at};
  }
  if (is_batch()) {
    at.running_mean = list.input("running_mean", statistic);
    at.running_var = list.input("running_var", statistic);
    list.specs.back().valid_range.first = 0;
  }
  at.y = list.output("y", like_x);
  if (pass == NormPass::infer) return {list.specs, at};
  if (kind != NormKind::rms) at.mean = list.output("mean", statistic);
  at.inv_std = list.output("inv_std", statistic);
  if (is_batch()) {
    at.new_running_mean = list.output("new_running_mean", statistic);
    at.new_running_var = list.output("new_running_var", statistic);
  }
  return {list.specs, at};
}

double Norm::flops() const {
  return (pass == NormPass::backward ? 10 : 6) * static_cast<double>(volume(images.shape));
}

std::vector<Scenario> Norm::scenarios() const {
  const Slots at = slots();
  const std::int64_t parameters = tensors()[at.scale].layout.elements();
  const auto data = [at, parameters, type = types.input](double mean, double deviation) {
    return [=](Inputs& inputs) {
      spread(inputs[at.x], std::numbers::sqrt3 * deviation, mean);
      // Frameworks may keep parameters as short as the data. A quarter of the scales are negative.
      reshape_values(inputs[at.scale], parameters, [=](double uniform, std::int64_t i) {
        return round_to(type, (i % 4 == 1 ? -1 : 1) * (1.25 + 0.75 * uniform));
      });
      if (at.bias != kAbsent)
        reshape_values(inputs[at.bias], parameters,
                       [=](double uniform, std::int64_t) { return round_to(type, uniform); });
      if (at.running_mean == kAbsent) return;
      spread(inputs[at.running_mean], deviation / 2, mean);
      spread(inputs[at.running_var], deviation * deviation / 2, deviation * deviation);
    };
  };
  // Its square overflows f16, and a sum that misses it is far off.
  const auto outliers = [=, shape = grouping()](Inputs& inputs) {
    data(0, 1)(inputs);
    reshape_values(
        inputs[at.x], shape.groups * shape.members(), [=](double uniform, std::int64_t i) {
          const std::int64_t member =
              i / shape.inner / shape.groups * shape.inner + i % shape.inner;
          return member == outlier_position(i / shape.inner % shape.groups, shape.members())
                     ? 400 + 50 * uniform
                     : 2 * uniform;
        });
  };
  // The constant has few bits, since equal terms round alike and their errors would add up.
  return {{"constant", data(0.75, 0)},
          {"small-variance",
           data(0, std::max(std::sqrt(eps), types.input == DataType::f16 ? 1e-3 : 0))},
          {"large-mean", data(types.input == DataType::bf16 ? 32 : 100, 1), true},
          {"outliers", outliers, true},
          {"real", data(0.25, 0.6)}};
}

std::string Norm::random_spec(std::uint64_t seed, NormKind kind) {
  Dice dice(seed);
  std::string text;
  if (kind == NormKind::batch) {
    text = Spatial::random_text(dice);
    if (dice.chance(15)) text += ",per-activation";
    if (dice.chance(20)) text += dice.pick({",momentum=0", ",momentum=1", ",momentum=0.01"});
    if (dice.chance(35))
      text += dice.chance(70) ? dice.pick({",post=relu", ",post=add+relu", ",post=add"})
                              : ",post=" + Post::random_activation(dice);
  } else {
    text = fmt::format("n{}", dice.edge_size(70));
    text += fmt::format("c{}", dice.chance(15) ? dice.between(300, 5000) : dice.edge_size(300));
    if (dice.chance(30)) text += ",no-bias";
  }
  if (dice.chance(20)) text += dice.pick({",eps=0.001", ",eps=1e-6", ",eps=0.1"});
  text += random_float_type(dice);
  return text + "," + dice.pick(passes());
}

std::vector<std::string> Norm::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Norm::activation);
  shrinker.reset(&Norm::has_add);
  shrinker.reset(&Norm::per_activation);
  shrinker.reset(&Norm::no_bias);
  shrinker.reset(&Norm::eps);
  shrinker.reset(&Norm::momentum);
  shrinker.simplify(&Norm::images);
  return shrinker.take();
}

}  // namespace dnnbench
