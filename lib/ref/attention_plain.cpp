// The definition of attention, one query at a time:
//   s[j] = scale q.k[j] + bias[j]      p = softmax(s)      o = sum of keep[j] p[j] v[j]
//   dq = scale (sum of p[j] (keep[j] do.v[j] - do.o) k[j])
// over the keys j that it sees, where keep is 0 or 1 / (1 - rate).
#include <algorithm>

#include "ref/attention.h"

namespace dnnbench {

std::int64_t visible_keys(const Attention& op, std::int64_t item, std::int64_t query) {
  const auto [queries, keys] = op.lengths(item);
  if (op.causal == Causal::none) return keys;
  return std::clamp<std::int64_t>(query + 1 + (op.causal == Causal::end ? keys - queries : 0), 0,
                                  keys);
}

AttentionRow plain_row(const Attention& op, const Inputs& inputs, const Dropout& dropout,
                       std::int64_t item, std::int64_t head, std::int64_t query) {
  const Attention::Slots at = op.slots();
  const std::int64_t size = op.head_size;
  const std::int64_t row = (item * op.heads + head) * op.queries + query;
  const std::int64_t first_key = (item * op.kv_heads + head / (op.heads / op.kv_heads)) * op.keys;
  const std::int64_t seen = visible_keys(op, item, query);
  const auto dot = [&](std::size_t by_query, std::size_t by_key, std::int64_t j) {
    double sum = 0;
    for (std::int64_t c = 0; c < size; ++c)
      sum += inputs[by_query].at(row * size + c) * inputs[by_key].at((first_key + j) * size + c);
    return sum;
  };
  const auto keep = [&](std::int64_t j) { return dropout.factor(row * op.keys + j); };
  const auto weighted_sum = [&](std::size_t by_key, auto weight) {
    std::vector<double> sums(static_cast<std::size_t>(size));
    for (std::int64_t j = 0; j < seen; ++j) {
      const double factor = weight(j);
      for (std::int64_t c = 0; c < size; ++c)
        sums.begin()[c] += factor * inputs[by_key].at((first_key + j) * size + c);
    }
    return sums;
  };

  std::vector<double> scores;
  for (std::int64_t j = 0; j < seen; ++j) {
    const double bias =
        op.has_bias ? inputs[at.bias].at((head * op.queries + query) * op.keys + j) : 0;
    scores.push_back(op.scale() * dot(at.q, at.k, j) + bias);
  }
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (const double score : scores) total += std::exp(score - largest);
  const auto p = [&](std::int64_t j) { return std::exp(scores.begin()[j] - largest) / total; };

  AttentionRow result{weighted_sum(at.v, [&](std::int64_t j) { return keep(j) * p(j); }),
                      largest + std::log(total)};
  if (op.pass != AttentionPass::backward) return result;
  double along_o = 0;
  for (std::int64_t c = 0; c < size; ++c)
    along_o += inputs[at.d_o].at(row * size + c) * result.o.begin()[c];
  result.dq = weighted_sum(at.k, [&](std::int64_t j) {
    return op.scale() * p(j) * (keep(j) * dot(at.d_o, at.v, j) - along_o);
  });
  return result;
}

}  // namespace dnnbench
