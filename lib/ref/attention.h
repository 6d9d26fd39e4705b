#pragma once

#include "ops/attention.h"
#include "ref/reference.h"

namespace dnnbench {

// What one query yields, by the plain definition.
struct AttentionRow {
  std::vector<double> o;
  double stats = 0;
  std::vector<double> dq;  // In the backward pass.
};

// The query must see a key. With `rate` 0, nothing is dropped.
AttentionRow plain_row(const Attention& op, const Inputs& inputs, double rate, std::int64_t item,
                       std::int64_t head, std::int64_t query);

// It sees the keys below this index.
std::int64_t visible_keys(const Attention& op, std::int64_t item, std::int64_t query);

BoundedTensors bounded_outputs(const Attention& op, const Inputs& inputs,
                               const Roundoffs& roundoffs, double share);

}  // namespace dnnbench
