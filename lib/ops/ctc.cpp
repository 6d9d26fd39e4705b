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

// Of ragged items the second has no labels, and the third too few steps for them.
Ctc::Lengths Ctc::lengths(std::int64_t item) const {
  if (!listed.empty()) return listed[static_cast<std::size_t>(item)];
  if (!ragged) return {steps, labels};
  const std::int64_t own_steps = ragged_length(item, batch, 1, steps);
  if (item == 2 && labels > 1) return {std::min(own_steps, labels - 1), labels};
  return {own_steps,
          item == 1 ? 0 : ragged_length(item, batch, 1, std::min(labels, (own_steps + 1) / 2))};
}

std::vector<TensorSpec> Ctc::tensors() const {
  const Layout logits = Layout::row_major({steps, batch, classes});
  TensorSpec targets{"labels", Role::input, DataType::i32, "nl", Layout::row_major({batch, labels}),
                     true};
  targets.valid_range = {1, static_cast<double>(classes - 1)};
  return {{"x", Role::input, types.input, "tnc", logits},
          targets,
          lengths_input("lengths", batch, [&](std::int64_t item) { return lengths(item).steps; }),
          lengths_input("label_lengths", batch,
                        [&](std::int64_t item) { return lengths(item).labels; }),
          {"loss", Role::output, widened(types.input), "n", Layout::row_major({batch})},
          {"dx", Role::output, types.input, "tnc", logits}};
}

std::vector<Scenario> Ctc::scenarios() const {
  // With `kinds` 0, neighbouring labels differ wherever they can, so that they fit the fewest
  // steps.
  const auto data = [count = batch * labels, all = classes - 1](double radius, double centre,
                                                                std::int64_t kinds) {
    return [=](Inputs& inputs) {
      spread(inputs[kLogits], radius, centre);
      reshape_values(inputs[kLabels], count, [=, last = std::int64_t{0}](double uniform) mutable {
        const auto below = [&](std::int64_t limit) {
          return static_cast<std::int64_t>(std::abs(uniform) * 0.999999 *
                                           static_cast<double>(limit));
        };
        last =
            kinds > 0 ? all - 1 - below(std::min(kinds, all)) : (last + 1 + below(all - 1)) % all;
        return static_cast<double>(1 + last);
      });
    };
  };
  return {{"repeats", data(2, 0, 2)},
          {"confident", data(12, 0, classes)},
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
