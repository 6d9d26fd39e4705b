#include "ops/conversion.h"

#include <algorithm>

#include "ops/fuzzing.h"

namespace dnnbench {

const Strings& Conversion::passes() {
  static const Strings names{"fwd"};
  return names;
}

OperatorPtr Conversion::parse(Fields& fields) {
  auto conversion = std::make_shared<Conversion>();
  conversion->images = Spatial::parse(fields);
  conversion->types = fields.conversion_precision();
  fields.pass(passes());
  const std::optional<std::string> target = fields.value("to");
  conversion->scale = fields.real("scale", 1, -1e6, 1e6);
  fields.finish();
  conversion->target =
      target ? AxisOrder::parse(*target, conversion->images.axes()) : conversion->images.order;
  conversion
      ->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return conversion;
}

std::string Conversion::spec() const {
  return fmt::format("{},{}{},{},fwd,to={}{}", images.shape_text(),
                     types.tf32 ? "tf32" : name(types.input),
                     types.output == types.input ? "" : fmt::format(",out={}", name(types.output)),
                     images.order.to_string(), target.to_string(),
                     scale == 1 ? "" : fmt::format(",scale={}", scale));
}

std::vector<TensorSpec> Conversion::tensors() const {
  return {images.tensor("x", Role::input, types.input),
          Spatial{images.shape, target}.tensor("y", Role::output, types.output)};
}

std::vector<Scenario> Conversion::scenarios() const {
  // `size` is that of the output, as far as the input's type can give it.
  const auto giving = [&](double size) {
    const double least =
        is_integer(types.input) ? 2 : 16 * std::max(format_of(types.input).smallest_normal, 1e-20);
    const double most =
        is_integer(types.input) ? 128 : std::min(format_of(types.input).largest, 1e20);
    return [radius = std::clamp(size / std::max(std::abs(scale), 1e-30), least, most)](
               Inputs& inputs) { spread(inputs[kX], radius); };
  };
  const double largest = std::min(format_of(types.output).largest, 1e20);
  const double usual = is_integer(types.input) ? 128 * std::abs(scale) : 1;
  return {{"small", giving(usual / 4096)},
          {"saturating", giving(4 * largest), true},
          {"real", giving(saturates(types.output) ? std::min(largest, 1e6) : usual)}};
}

std::string Conversion::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  const auto type = [&] {
    return dice.pick({"f32", "f32", "f32", "f64", "f16", "bf16", "bf16", "i8", "f8e4m3", "f8e5m2"});
  };
  std::string text = Spatial::random_text(dice);
  text += std::string(",") + type();
  if (dice.chance(60)) text += std::string(",out=") + type();
  if (dice.chance(80))
    text += std::string(",to=") + dice.pick({"nchw", "nchw", "nhwc", "nhwc", "hwcn", "nchw4"});
  return dice.chance(40) ? text + dice.pick({",scale=0.5", ",scale=-0.013", ",scale=30"}) : text;
}

std::vector<std::string> Conversion::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Conversion::scale);
  shrinker.change([](Conversion& other) { other.target = other.images.order; });
  shrinker.simplify(&Conversion::images);
  return shrinker.take();
}

}  // namespace dnnbench
