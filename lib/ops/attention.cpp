#include "ops/attention.h"

#include <algorithm>
#include <cmath>

namespace dnnbench {
namespace {

// Far enough from 0 that exp() leaves the range of f32 unless the row's maximum is taken off.
constexpr double kFarScore = 120;

// The keys that the queries of one item see, summed.
double visible_pairs(Causal causal, Attention::Lengths lengths) {
  const auto queries = static_cast<double>(lengths.queries);
  const auto keys = static_cast<double>(lengths.keys);
  if (causal == Causal::none) return queries * keys;
  const double side = std::min(queries, keys);
  return side * (side + 1) / 2 + ((causal == Causal::start ? queries : keys) - side) * side;
}

}  // namespace

double Attention::scale() const {
  return given_scale.value_or(1 / std::sqrt(static_cast<double>(head_size)));
}

Attention::Lengths Attention::lengths(std::int64_t item) const {
  if (!listed.empty()) return listed[static_cast<std::size_t>(item)];
  if (!ragged) return {queries, keys};
  // The first of several items is whole, as the longest of a padded batch is.
  const auto drawn =
      static_cast<std::int64_t>(derive_key(static_cast<std::uint64_t>(keys), item) >> 1);
  const std::int64_t least = queries < keys ? queries : 1;
  const std::int64_t length = item == 0 && batch > 1 ? keys : least + drawn % (keys - least + 1);
  return {queries == keys ? length : queries, length};
}

Layout Attention::layout(std::int64_t head_count, std::int64_t rows) const {
  return Layout::dense({batch, head_count, rows, head_size}, "bhsd", heads_inner ? "bshd" : "bhsd");
}

std::pair<std::vector<TensorSpec>, Attention::Slots> Attention::describe() const {
  const bool backward = pass == AttentionPass::backward;
  const Layout by_query = layout(heads, queries);
  const Layout by_key = layout(kv_heads, keys);
  std::vector<TensorSpec> specs;
  Slots at;
  const auto add = [&](TensorSpec spec) {
    specs.push_back(std::move(spec));
    return specs.size() - 1;
  };
  // A backward runner makes the forward pass's o and statistics itself, untimed.
  add({"q", Role::input, types.input, "bhqd", by_query, backward});
  add({"k", Role::input, types.input, "bgkd", by_key, backward});
  add({"v", Role::input, types.input, "bgkd", by_key, backward});
  if (backward) {
    at.d_o = add({"do", Role::input, types.input, "bhqd", by_query});
    at.dq = add({"dq", Role::output, types.input, "bhqd", by_query});
    at.dk = add({"dk", Role::output, types.input, "bgkd", by_key});
    at.dv = add({"dv", Role::output, types.input, "bgkd", by_key});
  } else {
    at.o = add({"o", Role::output, types.input, "bhqd", by_query});
  }
  if (pass == AttentionPass::train) {
    at.stats = add({"stats", Role::output, widened(types.input), "bhqd",
                    Layout::row_major({batch, heads, queries, 1})});
  }
  if (has_bias) {
    at.bias = add({"bias", Role::input, types.input, "bhqk",
                   Layout::row_major({1, heads, queries, keys}), backward});
  }
  if (has_lengths()) {
    const auto each = [&](std::int64_t Lengths::* which) {
      std::vector<double> values;
      for (std::int64_t item = 0; item < batch; ++item)
        values.push_back(static_cast<double>(lengths(item).*which));
      return values;
    };
    at.q_lengths = add(fixed_input("q_lengths", DataType::i32, "b", each(&Lengths::queries)));
    at.k_lengths = add(fixed_input("k_lengths", DataType::i32, "b", each(&Lengths::keys)));
  }
  if (dropout > 0) {
    at.dropout = add(fixed_input("dropout", DataType::f64, "i", {dropout}));
    at.seed = add({"seed", Role::input, DataType::i32, "i", Layout::row_major({1}), true});
  }
  return {std::move(specs), at};
}

std::optional<std::size_t> Attention::dropout_rate() const {
  return dropout > 0 ? std::optional(slots().dropout) : std::nullopt;
}

// Products with masked scores do not count. Backward is 2.5 times forward, as in FlashAttention.
double Attention::flops() const {
  double pairs = has_lengths() ? 0 : static_cast<double>(batch) * visible_pairs(causal, lengths(0));
  for (std::int64_t item = 0; has_lengths() && item < batch; ++item)
    pairs += visible_pairs(causal, lengths(item));
  return (pass == AttentionPass::backward ? 10 : 4) * pairs *
         static_cast<double>(heads * head_size);
}

std::vector<Scenario> Attention::scenarios() const {
  const Slots at = slots();
  const auto size = static_cast<double>(head_size);
  const double gain = std::abs(scale());
  // `deviation` is that of the scores of one row around `mean`.
  const auto scores = [=, sign = std::copysign(1.0, scale())](double deviation, double mean) {
    return [=](Inputs& inputs) {
      const double centre = std::sqrt(std::abs(mean) / (gain * size));
      const double radius = mean == 0 ? std::sqrt(3 * deviation / (gain * std::sqrt(size)))
                                      : deviation * std::sqrt(3 / size) / (gain * centre);
      spread(inputs[at.q], radius, centre);
      spread(inputs[at.k], radius, std::copysign(centre, sign * mean));
      if (at.seed != kAbsent) spread(inputs[at.seed], 1 << 22, 1 << 22);
    };
  };
  // Equal weights round alike, so that one key among thousands shows even in 16 bits.
  const auto flat = [=](Inputs& inputs) {
    scores(1, 0)(inputs);
    spread(inputs[at.q], 0);
    if (at.bias != kAbsent) spread(inputs[at.bias], 0);
  };
  return {{"flat", flat},
          {"peaked", scores(5, 0)},
          {"low-scores", scores(1, -kFarScore)},
          {"high-scores", scores(1, kFarScore)},
          {"real", scores(1, 0)}};
}

}  // namespace dnnbench
