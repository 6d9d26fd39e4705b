#pragma once

#include "ref/formulas.h"

namespace dnnbench {

// What one query yields, by the plain definition.
struct AttentionRow {
  std::vector<double> o;
  double stats = 0;
  std::vector<double> dq;  // In the backward pass.
};

// The query must see a key.
AttentionRow plain_row(const Attention& op, const Inputs& inputs, const Dropout& dropout,
                       std::int64_t item, std::int64_t head, std::int64_t query);

// It sees the keys below this index.
std::int64_t visible_keys(const Attention& op, std::int64_t item, std::int64_t query);

}  // namespace dnnbench
