#include "ops/lrn.h"

#include <algorithm>
#include <cmath>

#include "ops/fuzzing.h"

namespace dnnbench {

OperatorPtr Lrn::parse(Fields& fields) {
  auto lrn = std::make_shared<Lrn>();
  lrn->images = Spatial::parse(fields);
  lrn->types = fields.float_precision();
  lrn->backward = fields.pass(passes()) == 1;
  lrn->size = fields.integer("size", lrn->size, 1, 4096);
  lrn->alpha = fields.real("alpha", lrn->alpha, 0, 1e6);
  lrn->beta = fields.real("beta", lrn->beta, 0.01, 4);
  lrn->k = fields.real("k", lrn->k, 1e-5, 1e6);
  lrn->wrap = fields.flag("wrap");
  lrn->segment = fields.integer("segment", 0, 1, kLargestExtent);
  fields.finish();
  const std::int64_t channels = lrn->images.shape[1];
  if (channels % lrn->segment_size() != 0)
    throw InputError("segment={} does not divide c={}", lrn->segment, channels);
  if (lrn->segment == channels) lrn->segment = 0;
  if (lrn->wrap && lrn->size > lrn->segment_size())
    throw InputError("with wrap, size={} would count some of the {} channels twice", lrn->size,
                     lrn->segment_size());
  lrn->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return lrn;
}

std::string Lrn::spec() const {
  return fmt::format("{},{},{},{},size={},alpha={},beta={},k={}{}{}", images.shape_text(),
                     dnnbench::to_string(types), images.order.to_string(),
                     passes()[backward ? 1 : 0], size, alpha, beta, k, wrap ? ",wrap" : "",
                     segment > 0 ? fmt::format(",segment={}", segment) : "");
}

std::vector<TensorSpec> Lrn::tensors() const {
  const TensorSpec like = images.tensor("", Role::input, types.input);
  return unary_tensors(like, like, backward);
}

// With the usual alpha, data of size 1 would hardly show the window at all.
std::vector<Scenario> Lrn::scenarios() const {
  const double balanced = std::sqrt(3 * k / std::max(alpha, 1e-12));
  const auto within = [&](double radius) {
    return [bounded = std::clamp(radius, 1e-2, types.input == DataType::f16 ? 2e3 : 1e6)](
               Inputs& inputs) { spread(inputs[kX], bounded); };
  };
  return {{"unit", within(1)}, {"strong", within(4 * balanced)}, {"real", within(balanced)}};
}

std::string Lrn::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  std::string text = Spatial::random_text(dice);
  text += random_float_type(dice);
  if (dice.chance(60)) text += fmt::format(",size={}", dice.between(1, 9));
  if (dice.chance(40))
    text += dice.pick({",alpha=0.01", ",alpha=1,k=1", ",beta=0.5", ",beta=1.3,k=0.1"});
  if (dice.chance(15)) text += ",wrap";
  if (dice.chance(30)) text += fmt::format(",segment={}", dice.pick({2, 3, 4, 8, 16}));
  return text + "," + dice.pick(passes());
}

std::vector<std::string> Lrn::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Lrn::wrap);
  shrinker.reset(&Lrn::segment);
  for (const auto field : {&Lrn::alpha, &Lrn::beta, &Lrn::k}) shrinker.reset(field);
  shrinker.simplify(&Lrn::images);
  shrinker.shrink(&Lrn::size);
  return shrinker.take();
}

}  // namespace dnnbench
