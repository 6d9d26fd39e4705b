#include "ops/rnn.h"

#include <cmath>

#include "ops/fuzzing.h"
#include "ops/lengths.h"

namespace dnnbench {
namespace {

constexpr std::array kCellNames{"lstm", "gru", "tanh", "relu"};

RnnCell take_cell(Fields& fields) {
  std::optional<std::size_t> given;
  for (std::size_t i = 0; i < kCellNames.size(); ++i) {
    if (!fields.flag(kCellNames[i])) continue;
    if (given)
      throw InputError("'{}' and '{}' both give the cell; keep one", kCellNames[*given],
                       kCellNames[i]);
    given = i;
  }
  return static_cast<RnnCell>(given.value_or(0));
}

}  // namespace

const Strings& Rnn::passes() {
  static const Strings names{"infer", "train", "bwd"};
  return names;
}

OperatorPtr Rnn::parse(Fields& fields) {
  auto result = std::make_shared<Rnn>();
  Rnn& rnn = *result;
  rnn.steps = fields.required_size('t', "steps");
  rnn.batch = fields.batch('n');
  rnn.hidden = fields.required_size('h', "hidden size");
  rnn.input = fields.size('i').value_or(rnn.hidden);
  rnn.layers = fields.size('l').value_or(1);
  rnn.types = fields.float_precision();
  rnn.pass = static_cast<RnnPass>(fields.pass(passes()));
  rnn.cell = take_cell(fields);
  rnn.bidirectional = fields.flag("bidir");
  rnn.projection = fields.integer("proj", 0, 1, kLargestExtent);
  rnn.skip_input = fields.flag("skip-input");
  rnn.batch_major = fields.flag("batch-major");
  rnn.dropout = fields.real("dropout", 0, 0, 0.99);
  const std::optional<std::string> lengths = fields.value("lengths");
  fields.finish();

  if (rnn.projection > 0 && rnn.cell != RnnCell::lstm) throw InputError("only an lstm has proj=");
  if (rnn.projection >= rnn.hidden)
    throw InputError("proj={} must be less than h={}", rnn.projection, rnn.hidden);
  if (rnn.skip_input && rnn.input != rnn.hidden)
    throw InputError("skip-input needs i={} to equal h={}", rnn.input, rnn.hidden);
  if (std::max({rnn.input, 8 * rnn.hidden, checked_product(rnn.steps, rnn.batch),
                rnn.layers << 21}) > INT32_MAX)
    throw InputError("rnn allows under 1024 layers, h under 2^28, and i and t times n under 2^31");
  if (rnn.dropout > 0 &&
      (rnn.layers == 1 || (rnn.pass == RnnPass::infer && !fields.sweeps_passes())))
    throw InputError(
        "dropout= acts between layers in training, so it needs l above 1 and the pass train or "
        "bwd");
  if (rnn.pass == RnnPass::infer) rnn.dropout = 0;  // It would have no effect.
  if (lengths) require_listable(rnn.batch, rnn.steps);
  rnn.ragged = lengths == "ragged";
  for (const auto& [before, last] : length_entries(lengths, rnn.batch))
    rnn.listed.push_back(
        parse_integer(before ? *before + ":" + last : last, "a length", 1, rnn.steps));
  rnn.tensors();  // Rejects sizes that overflow.
  return result;
}

std::string Rnn::spec() const {
  std::string text =
      fmt::format("t{}n{}i{}h{}l{},{},{},{}{}", steps, batch, input, hidden, layers,
                  dnnbench::to_string(types), passes()[static_cast<std::size_t>(pass)],
                  kCellNames[static_cast<std::size_t>(cell)], bidirectional ? ",bidir" : "");
  if (projection > 0) text += fmt::format(",proj={}", projection);
  if (skip_input) text += ",skip-input";
  if (batch_major) text += ",batch-major";
  Strings entries;
  for (const std::int64_t one : listed) entries.push_back(std::to_string(one));
  return text + lengths_attribute(ragged, entries) +
         (dropout > 0 ? fmt::format(",dropout={}", dropout) : "");
}

std::int64_t Rnn::length(std::int64_t item) const {
  if (!listed.empty()) return listed[static_cast<std::size_t>(item)];
  return ragged ? ragged_length(item, batch, 1, steps) : steps;
}

std::pair<std::vector<TensorSpec>, Rnn::Slots> Rnn::describe() const {
  const bool backward = pass == RnnPass::backward;
  const std::int64_t stacked = layers * directions();
  const auto dense = [&](std::string name, std::string axes, Dims shape) {
    return std::optional(TensorSpec{std::move(name), Role::input, types.input, std::move(axes),
                                    Layout::row_major(std::move(shape))});
  };
  const auto sequence = [&](std::string name, std::int64_t width) {
    return TensorSpec{std::move(name), Role::input, types.input, "tnc",
                      Layout::dense({steps, batch, width}, "tnc", batch_major ? "ntc" : "tnc")};
  };
  const std::array<std::optional<TensorSpec>, kVariables> variables{
      sequence("x", input),
      dense("hx", "lnc", {stacked, batch, state()}),
      cell == RnnCell::lstm ? dense("cx", "lnc", {stacked, batch, hidden}) : std::nullopt,
      skip_input ? std::nullopt : dense("w", "loi", {directions(), gates() * hidden, input}),
      layers == 1
          ? std::nullopt
          : dense("w2", "loi", {stacked - directions(), gates() * hidden, directions() * state()}),
      dense("r", "loi", {stacked, gates() * hidden, state()}),
      dense("bw", "lo", {stacked, gates() * hidden}),
      dense("br", "lo", {stacked, gates() * hidden}),
      projection == 0 ? std::nullopt : dense("p", "loi", {stacked, projection, hidden})};
  TensorList list;
  Slots at;
  // A runner may pack the weights untimed, and run its own forward pass before a backward one.
  for (std::size_t i = 0; i < kVariables; ++i) {
    const auto& variable = variables[i];
    at.value[i] =
        variable ? list.input(variable->name, *variable, backward || i >= kFirstWeights) : kAbsent;
  }
  const auto result = [&](const std::string& name, TensorSpec like) {
    return backward ? list.input("d" + name, std::move(like)) : list.output(name, std::move(like));
  };
  at.y = result("y", sequence("", directions() * state()));
  at.hy = result("hy", list.specs[at.value[kHidden]]);
  if (cell == RnnCell::lstm) at.cy = result("cy", list.specs[at.value[kMemory]]);
  for (std::size_t i = 0; i < kVariables; ++i) {
    const auto& variable = variables[i];
    at.gradient[i] = variable && backward ? list.output("d" + variable->name, *variable) : kAbsent;
  }
  if (has_lengths())
    at.lengths =
        list.add(lengths_input("lengths", batch, [&](std::int64_t item) { return length(item); }));
  if (dropout > 0) at.dropout = list.dropout(dropout);
  return {list.specs, at};
}

std::optional<std::size_t> Rnn::dropout_rate() const {
  return dropout > 0 ? std::optional(slots().dropout) : std::nullopt;
}

double Rnn::flops() const {
  const auto [specs, at] = describe();
  double weights = 0;
  for (const Variable matrix : {kFirstWeights, kLaterWeights, kRecurrent, kProjection})
    weights += at.value[matrix] == kAbsent
                   ? 0
                   : static_cast<double>(specs[at.value[matrix]].layout.elements());
  std::int64_t tokens = has_lengths() ? 0 : steps * batch;
  for (std::int64_t item = 0; has_lengths() && item < batch; ++item) tokens += length(item);
  return (pass == RnnPass::backward ? 4 : 2) * weights * static_cast<double>(tokens);
}

namespace {

// These sizes let errors die out from step to step, as they do in a freshly initialised model.
auto initialised_data(const Rnn& op, const std::vector<TensorSpec>& all, const Rnn::Slots& at,
                      double size) {
  // A relu's derivative jumps at 0, so for its gradient large biases keep most units far from
  // there.
  const bool avoids_zero = op.cell == RnnCell::relu && op.pass == RnnPass::backward;
  return [=](Inputs& inputs) {
    for (const Rnn::Variable matrix :
         {Rnn::kFirstWeights, Rnn::kLaterWeights, Rnn::kRecurrent, Rnn::kProjection}) {
      const std::size_t slot = at.value[matrix];
      if (slot == kAbsent) continue;
      const double gain = matrix == Rnn::kRecurrent ? 1 : 2;
      const auto terms = static_cast<double>(std::max<std::int64_t>(all[slot].layout.shape[2], 2));
      spread(inputs[slot], (avoids_zero ? 0.15 : gain) / std::sqrt(terms));
    }
    spread(inputs[at.value[Rnn::kInput]], avoids_zero ? 0.5 : size);
    spread(inputs[at.value[Rnn::kStateBias]], avoids_zero ? 0.1 : 0.5);
    if (avoids_zero) inputs[at.value[Rnn::kInputBias]].fill.amplitude = 1;
    Dropout::draw_seed(inputs, at.dropout);
  };
}

}  // namespace

std::vector<Scenario> Rnn::scenarios() const {
  const auto [specs, slots] = describe();
  const auto data = [this, all = specs, at = slots](double size) {
    return initialised_data(*this, all, at, size);
  };
  // Open forget gates keep a large memory. Backward, it would magnify the errors of the gates.
  const auto remembering = [*this, plain = data(1), at = slots](Inputs& inputs) {
    plain(inputs);
    spread(inputs[at.value[kMemory]], 100);
    reshape_values(
        inputs[at.value[kInputBias]], layers * directions() * gates() * hidden,
        [&](double uniform, std::int64_t i) { return uniform + (i / hidden % 4 == 1 ? 9 : 0); });
  };
  // The first layer gives a constant, and each later one a small multiple of its input's mean.
  const auto averaging = [*this, all = specs, at = slots](Inputs& inputs) {
    for (const std::size_t slot : at.value) {
      if (slot != kAbsent) spread(inputs[slot], 0);
    }
    for (const Variable matrix : {kLaterWeights, kProjection}) {
      if (const std::size_t slot = at.value[matrix]; slot != kAbsent)
        spread(inputs[slot], 0,
               (matrix == kProjection ? 1 : 0.5) / static_cast<double>(all[slot].layout.shape[2]));
    }
    reshape_values(
        inputs[at.value[kInputBias]], layers * directions() * gates() * hidden,
        [&](double, std::int64_t i) { return i < directions() * gates() * hidden ? 0.5 : 0; });
    if (pass == RnnPass::backward)
      spread(inputs[at.y], 0, 1 / std::sqrt(static_cast<double>(steps * batch)));
    Dropout::draw_seed(inputs, at.dropout);
  };
  std::vector<Scenario> all{
      {"mask-count", averaging, false, true},
      cell == RnnCell::relu ? Scenario{"other", data(3)} : Scenario{"saturating", data(150), true}};
  if (cell == RnnCell::lstm && pass != RnnPass::backward)
    all.push_back({"long-memory", remembering, true});
  all.push_back({"real", data(1)});
  return all;
}

std::string Rnn::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  Rnn rnn;
  rnn.steps = dice.edge_size(20);
  rnn.batch = dice.edge_size(9);
  rnn.hidden = dice.edge_size(48);
  rnn.skip_input = dice.chance(10);
  rnn.input = rnn.skip_input || dice.chance(30) ? rnn.hidden : dice.edge_size(48);
  rnn.layers = dice.pick({1, 1, 1, 2, 3});
  rnn.cell = dice.pick({RnnCell::lstm, RnnCell::lstm, RnnCell::gru, RnnCell::tanh, RnnCell::relu});
  rnn.pass = static_cast<RnnPass>(dice.between(0, 2));
  rnn.bidirectional = dice.chance(35);
  rnn.batch_major = dice.chance(30);
  if (rnn.cell == RnnCell::lstm && dice.chance(25))
    rnn.projection = dice.between(0, rnn.hidden - 1);
  if (dice.chance(30) && rnn.layers > 1 && rnn.pass != RnnPass::infer)
    rnn.dropout = dice.pick({0.1, 0.5});
  rnn.ragged = dice.chance(15);
  for (const bool list = dice.chance(15); list && std::ssize(rnn.listed) < rnn.batch;)
    rnn.listed.push_back(dice.edge_size(rnn.steps));
  std::string text = rnn.spec();
  return text.erase(text.find(",f32"), 4) + random_float_type(dice);
}

std::vector<std::string> Rnn::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  for (const auto flag : {&Rnn::bidirectional, &Rnn::skip_input, &Rnn::batch_major})
    shrinker.reset(flag);
  shrinker.reset(&Rnn::dropout);
  shrinker.reset(&Rnn::projection);
  shrinker.shrink_ragged_batch();
  for (const auto size : {&Rnn::layers, &Rnn::steps, &Rnn::input, &Rnn::hidden, &Rnn::projection})
    shrinker.shrink(size);
  return shrinker.take();
}

}  // namespace dnnbench
