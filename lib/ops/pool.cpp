#include "ops/pool.h"

#include <algorithm>
#include <span>

#include "ops/fuzzing.h"

namespace dnnbench {
namespace {

constexpr std::array kModeNames{"max", "avg", "avg-pad"};

PoolMode take_mode(Fields& fields) {
  std::vector<std::size_t> given;
  for (std::size_t i = 0; i < kModeNames.size(); ++i) {
    if (fields.flag(kModeNames[i])) given.push_back(i);
  }
  fields.finish();
  if (given.size() != 1) throw InputError("pool needs one mode: max, avg or avg-pad");
  return static_cast<PoolMode>(given.front());
}

}  // namespace

OperatorPtr Pool::parse(Fields& fields) {
  auto pool = std::make_shared<Pool>();
  pool->batch = fields.batch('n');
  pool->channels = fields.required_size('c', "channels");
  pool->types = fields.float_precision();
  const std::string layout = fields.layout(looks_like_layout);
  pool->backward = fields.pass(passes()) == 1;
  pool->ceil = fields.flag("ceil");
  pool->propagates_nan = fields.flag("nan");
  WindowText given(fields);
  pool->mode = take_mode(fields);
  if (!given.r && (given.h || !given.s))
    throw InputError("r (the window) is missing from the shape");
  given.tiles = true;
  pool->set_axes(given);
  for (ConvAxis& axis : pool->axes) {
    if (std::max(axis.pad_begin, axis.pad_end) >= axis.taps)
      throw InputError("a padding of {} would leave a window of {} without an element",
                       std::max(axis.pad_begin, axis.pad_end), axis.taps);
    const bool remainder =
        (axis.image + axis.pad_begin + axis.pad_end - axis.taps) % axis.stride != 0;
    if (pool->ceil && remainder && axis.feature * axis.stride < axis.image + axis.pad_begin)
      ++axis.feature;
  }
  pool->order = AxisOrder::parse(layout, axis_letters("nc", pool->rank));
  pool->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return pool;
}

std::string Pool::spec() const {
  std::string shape = fmt::format("n{}c{}{}{}", batch, channels, lettered("dhw", &ConvAxis::image),
                                  lettered("trs", &ConvAxis::taps));
  std::string attributes;
  spell_steps(shape, attributes, true);
  return fmt::format("{},{},{},{},{}{}{}{}", shape, dnnbench::to_string(types), order.to_string(),
                     passes()[backward ? 1 : 0], kModeNames[static_cast<std::size_t>(mode)],
                     attributes, ceil ? ",ceil" : "", propagates_nan ? ",nan" : "");
}

std::vector<TensorSpec> Pool::tensors() const {
  const auto make = [&](std::int64_t ConvAxis::* size) {
    Spatial images{each(size), order};
    images.shape.insert(images.shape.begin(), {batch, channels});
    return images.tensor("", Role::input, types.input);
  };
  std::vector<TensorSpec> specs =
      unary_tensors(make(&ConvAxis::image), make(&ConvAxis::feature), backward);
  specs[kX].may_hold_nan = propagates_nan && !backward;
  return specs;
}

double Pool::flops() const {
  return static_cast<double>(batch * channels * total(&ConvAxis::feature)) *
         static_cast<double>(total(&ConvAxis::taps));
}

Dims Pool::end_padding() const {
  Dims padding;
  for (const ConvAxis& axis : std::span(axes).last(rank))
    padding.push_back(std::max(
        axis.pad_end, (axis.feature - 1) * axis.stride + axis.taps - axis.image - axis.pad_begin));
  return padding;
}

std::vector<Scenario> Pool::scenarios() const {
  const std::int64_t count = batch * channels * total(&ConvAxis::image);
  // Padding that counts as 0 then wins every maximum.
  std::vector<Scenario> all{{"negative", [](Inputs& inputs) { spread(inputs[kX], 1, -2); }}};
  if (propagates_nan && !backward) {
    const double share = 0.5 / static_cast<double>(total(&ConvAxis::taps));
    all.push_back({"nan", [=](Inputs& inputs) {
                     reshape_values(inputs[kX], count, [=](double uniform, std::int64_t) {
                       return std::abs(uniform) < share ? NAN : uniform;
                     });
                   }});
  }
  if (!backward || mode != PoolMode::max) {
    all.push_back({"real", [](Inputs&) {}});
    return all;
  }
  const auto shaped = [count](auto function) {
    return [=](Inputs& inputs) {
      reshape_values(inputs[kX], count,
                     [=](double uniform, std::int64_t) { return function(uniform); });
    };
  };
  all.push_back({"ties", shaped([](double uniform) { return uniform < -0.5 ? -1.0 : 0.0; })});
  // A heavy tail sets each window's maximum apart even in 16 bits, so that it has one gradient.
  all.push_back(
      {"real", shaped([](double uniform) { return 1 / (std::abs(uniform) + 2e-5) - 2; })});
  return all;
}

std::string Pool::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  const auto rank = dice.pick<std::size_t>({1, 2, 2, 2, 3});
  std::string text = fmt::format("n{}", dice.edge_size(4));
  text += fmt::format("c{}", dice.edge_size(70));
  const bool square = dice.chance(65);
  Strings pads;
  Strings strides;
  std::int64_t taps = 0;
  for (std::size_t axis = 3 - rank; axis < 3; ++axis) {
    if (!square || pads.empty()) {
      taps = dice.pick({1, 2, 2, 3, 3, 3, 4, 5, 7});
      pads.push_back(std::to_string(dice.chance(50) ? 0 : taps / 2));
      if (dice.chance(20)) pads.back() += fmt::format(":{}", dice.between(0, taps - 1));
      strides.push_back(std::to_string(dice.chance(40) ? taps : dice.between(1, 4)));
    }
    text += fmt::format("{}{}{}{}", "dhw"[axis], dice.edge_size(Dims{200, 30, 10}[rank - 1]),
                        "trs"[axis], taps);
  }
  text += fmt::format(",pad={},stride={},{}", join(pads, "x"), join(strides, "x"),
                      dice.pick({"max", "max", "avg", "avg-pad"}));
  text += random_layout(dice, rank);
  text += random_float_type(dice);
  if (dice.chance(20)) text += ",ceil";
  if (dice.chance(15)) text += ",nan";
  return text + "," + dice.pick(passes());
}

std::vector<std::string> Pool::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  if (rank > 1)
    shrinker.change([](Pool& other) { other.order = {axis_letters("nc", --other.rank)}; });
  shrinker.change([](Pool& other) { other.order = {axis_letters("nc", other.rank)}; });
  shrinker.reset(&Pool::ceil);
  shrinker.reset(&Pool::propagates_nan);
  shrinker.shrink(&Pool::batch);
  shrinker.shrink(&Pool::channels);
  shrinker.shrink_window(&ConvAxis::image);
  return shrinker.take();
}

}  // namespace dnnbench
