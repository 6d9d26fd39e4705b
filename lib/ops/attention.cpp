#include "ops/attention.h"

#include <algorithm>
#include <cmath>

#include "ops/lengths.h"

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
  const std::int64_t length = ragged_length(item, batch, queries < keys ? queries : 1, keys);
  return {queries == keys ? length : queries, length};
}

Layout Attention::layout(std::int64_t head_count, std::int64_t rows) const {
  return Layout::dense({batch, head_count, rows, head_size}, "bhsd", heads_inner ? "bshd" : "bhsd");
}

std::pair<std::vector<TensorSpec>, Attention::Slots> Attention::describe() const {
  const bool backward = pass == AttentionPass::backward;
  const Layout by_query = layout(heads, queries);
  const Layout by_key = layout(kv_heads, keys);
  TensorList list;
  Slots at;
  // A backward runner makes the forward pass's o and statistics itself, untimed.
  list.add({"q", Role::input, types.input, "bhqd", by_query, backward});
  list.add({"k", Role::input, types.input, "bgkd", by_key, backward});
  list.add({"v", Role::input, types.input, "bgkd", by_key, backward});
  if (backward) {
    at.d_o = list.add({"do", Role::input, types.input, "bhqd", by_query});
    at.dq = list.add({"dq", Role::output, types.input, "bhqd", by_query});
    at.dk = list.add({"dk", Role::output, types.input, "bgkd", by_key});
    at.dv = list.add({"dv", Role::output, types.input, "bgkd", by_key});
  } else {
    at.o = list.add({"o", Role::output, types.input, "bhqd", by_query});
  }
  if (pass == AttentionPass::train) {
    at.stats = list.add({"stats", Role::output, widened(types.input), "bhqd",
                         Layout::row_major({batch, heads, queries, 1})});
  }
  if (has_bias) {
    at.bias = list.add({"bias", Role::input, types.input, "bhqk",
                        Layout::row_major({1, heads, queries, keys}), backward});
  }
  if (has_lengths()) {
    at.q_lengths = list.add(lengths_input(
        "q_lengths", batch, [&](std::int64_t item) { return lengths(item).queries; }));
    at.k_lengths = list.add(
        lengths_input("k_lengths", batch, [&](std::int64_t item) { return lengths(item).keys; }));
  }
  if (dropout > 0) at.dropout = list.dropout(dropout);
  return {list.specs, at};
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
      Dropout::draw_seed(inputs, at.dropout);
    };
  };
  // Equal weights round alike, so that one key among thousands shows even in 16 bits.
  const auto flat = [=](Inputs& inputs) {
    scores(1, 0)(inputs);
    spread(inputs[at.q], 0);
    if (at.bias != kAbsent) spread(inputs[at.bias], 0);
  };
  // Each result is then the share of its weights that survive, over the rate.
  const auto ones = [=](Inputs& inputs) {
    flat(inputs);
    spread(inputs[at.d_o == kAbsent ? at.v : at.d_o], 0, 1);
  };
  return {{"mask-count", ones, false, true},
          {"flat", flat},
          {"peaked", scores(5, 0)},
          {"low-scores", scores(1, -kFarScore), true},
          {"high-scores", scores(1, kFarScore), true},
          {"real", scores(1, 0)}};
}

}  // namespace dnnbench
