#include "ops/activation.h"

#include "ops/fuzzing.h"

namespace dnnbench {

OperatorPtr Activation::parse(Fields& fields) {
  auto activation = std::make_shared<Activation>();
  activation->images = Spatial::parse(fields);
  activation->types = fields.float_precision();
  activation->backward = fields.pass(passes()) == 1;
  const Post post = Post::parse(fields.value("post"));
  fields.finish();
  if (post.steps.size() != 1 || !post.steps.front().is_activation())
    throw InputError("activation needs post= with one function, such as post=relu or post=gelu");
  activation->function = post.steps.front();
  activation
      ->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return activation;
}

std::string Activation::spec() const {
  return fmt::format("{},{},{},{},post={}", images.shape_text(), dnnbench::to_string(types),
                     images.order.to_string(), passes()[backward ? 1 : 0], function.to_string());
}

std::vector<TensorSpec> Activation::tensors() const {
  const TensorSpec like = images.tensor("", Role::input, types.input);
  return unary_tensors(like, like, backward);
}

std::vector<Scenario> Activation::scenarios() const {
  const double usual = std::clamp(function.reach() > 0 ? 2.5 * function.reach() : 1, 1e-3, 4e2);
  const auto within = [](double radius) {
    return [=](Inputs& inputs) { spread(inputs[kX], radius); };
  };
  return {{"small", within(usual / 64)},
          {"saturating", within(usual * 64), true},
          {"real", within(usual)}};
}

std::string Activation::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  std::string text = Spatial::random_text(dice);
  text += random_float_type(dice);
  text += ",post=" + Post::random_activation(dice);
  return text + "," + dice.pick(passes());
}

std::vector<std::string> Activation::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.simplify(&Activation::images);
  return shrinker.take();
}

}  // namespace dnnbench
