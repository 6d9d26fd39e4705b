#include "ops/ctc.h"

#include "ops/fuzzing.h"
#include "ops/lengths.h"

namespace dnnbench {

const Strings& Ctc::passes() {
  static const Strings names{"train"};
  return names;
}

OperatorPtr Ctc::parse(Fields& fields) {
  auto ctc = std::make_shared<Ctc>();
  ctc->steps = fields.required_size('t', "steps");
  ctc->batch = fields.batch('n');
  ctc->classes = fields.required_size('c', "classes");
  ctc->labels = fields.required_size('l', "label length");
  ctc->types = fields.float_precision();
  fields.pass(passes());
  const std::optional<std::string> lengths = fields.value("lengths");
  fields.finish();
  if (ctc->classes < 2 || ctc->classes > 1 << 24)
    throw InputError("c must be from 2 to 2^24; it counts the blank");
  require_listable(ctc->batch, std::max(ctc->steps, ctc->labels));
  ctc->ragged = lengths == "ragged";
  for (const auto& [before, last] : length_entries(lengths, ctc->batch)) {
    ctc->listed.push_back(
        {parse_integer(before.value_or(last), "a length", 1, ctc->steps),
         before ? parse_integer(last, "a label length", 0, ctc->labels) : ctc->labels});
  }
  ctc->tensors();  // Rejects sizes that overflow.
  return ctc;
}

std::string Ctc::spec() const {
  Strings entries;
  for (const Lengths& one : listed)
    entries.push_back(one.labels == labels ? std::to_string(one.steps)
                                           : fmt::format("{}:{}", one.steps, one.labels));
  return fmt::format("t{}n{}c{}l{},{},train{}", steps, batch, classes, labels,
                     dnnbench::to_string(types), lengths_attribute(ragged, entries));
}

// Of ragged items the second has no labels, and the third no step to spare for a repeated one.
Ctc::Lengths Ctc::lengths(std::int64_t item) const {
  if (!listed.empty()) return listed[static_cast<std::size_t>(item)];
  if (!ragged) return {steps, labels};
  const std::int64_t own_steps = ragged_length(item, batch, 1, steps);
  if (item == 2) return {std::min(steps, labels), std::min(steps, labels)};
  return {own_steps,
          item == 1 ? 0 : ragged_length(item, batch, 1, std::min(labels, (own_steps + 1) / 2))};
}

std::vector<TensorSpec> Ctc::tensors() const {
  const Layout logits = Layout::row_major({steps, batch, classes});
  const TensorSpec targets{
      "labels", Role::input, DataType::i32, "nl", Layout::row_major({batch, labels}), true};
  return {{"x", Role::input, types.input, "tnc", logits},
          targets,
          lengths_input("lengths", batch, [&](std::int64_t item) { return lengths(item).steps; }),
          lengths_input("label_lengths", batch,
                        [&](std::int64_t item) { return lengths(item).labels; }),
          {"loss", Role::output, widened(types.input), "n", Layout::row_major({batch})},
          {"dx", Role::output, types.input, "tnc", logits}};
}

void Ctc::validate(const Inputs& inputs) const {
  for (std::int64_t i = 0; i < batch * labels; ++i) {
    const double label = inputs[kLabels].at(i);
    if (i % labels < lengths(i / labels).labels &&
        (label < 1 || label >= static_cast<double>(classes)))
      throw InputError("labels[{},{}] is {}, but a label must be from 1 to {}", i / labels,
                       i % labels, label, classes - 1);
  }
}

std::vector<Scenario> Ctc::scenarios() const {
  // With `kinds` 0, neighbouring labels differ wherever they can, so that they fit the fewest
  // steps.
  const auto data = [count = batch * labels, all = classes - 1](double radius, double centre,
                                                                std::int64_t kinds) {
    return [=](Inputs& inputs) {
      spread(inputs[kLogits], radius, centre);
      std::vector<double> drawn;
      for (std::int64_t i = 0, last = 0; i < count; ++i) {
        const std::int64_t bits = random_bits(inputs[kLabels].fill.key, i);
        last = kinds > 0 ? all - 1 - bits % std::min(kinds, all)
                         : (last + 1 + bits % std::max<std::int64_t>(all - 1, 1)) % all;
        drawn.push_back(static_cast<double>(1 + last));
      }
      inputs[kLabels].given = std::make_shared<const std::vector<double>>(std::move(drawn));
    };
  };
  // As a trained model's logits follow the labels. The loss is then small, and so is its slack.
  const auto aligned = [=, *this](double lead) {
    return [=, *this](Inputs& inputs) {
      data(1, 0, 0)(inputs);
      reshape_values(inputs[kLogits], steps * batch * classes, [&](double uniform, std::int64_t i) {
        const std::int64_t item = i / classes % batch;
        const auto [own_steps, own_labels] = lengths(item);
        const std::int64_t t = std::min(i / classes / batch, own_steps - 1);
        const std::int64_t state = own_steps > 2 * own_labels ? t * (2 * own_labels + 1) / own_steps
                                                              : t * own_labels / own_steps * 2 + 1;
        const double expected = state % 2 == 0 ? 0 : inputs[kLabels].at(item * labels + state / 2);
        return uniform + (static_cast<double>(i % classes) == expected ? lead : 0);
      });
    };
  };
  return {{"repeats", data(2, 0, 2)},
          {"confident", data(12, 0, classes)},
          {"aligned", aligned(4 + std::log(classes))},
          {"spiked", aligned(150), true},
          {"high", data(2, 120, 0), true},
          {"real", data(2, 0, 0)}};
}

std::string Ctc::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  const std::int64_t steps = dice.edge_size(100);
  const std::int64_t batch = dice.edge_size(6);
  const std::int64_t labels = dice.edge_size(dice.chance(90) ? (steps + 1) / 2 : steps);
  std::string text = fmt::format("t{}n{}c{}l{}", steps, batch, 1 + dice.edge_size(70), labels);
  text += random_float_type(dice);
  if (dice.chance(40)) return text;
  Strings entries;
  while (std::ssize(entries) < batch) {
    entries.push_back(std::to_string(dice.edge_size(steps)));
    entries.back() += fmt::format(":{}", dice.between(0, labels));
  }
  return text + lengths_attribute(dice.chance(50), entries);
}

std::vector<std::string> Ctc::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.shrink_ragged_batch();
  for (const auto size : {&Ctc::steps, &Ctc::classes, &Ctc::labels}) shrinker.shrink(size);
  return shrinker.take();
}

}  // namespace dnnbench
