#pragma once

#include "ref/attention.h"

namespace dnnbench::attention {

inline constexpr std::int64_t kBlockRows = 64;

using Reals = ScratchVector<double>;

// A row-major [rows, head size] input, whole, with its squares.
struct Operand {
  Memory values;
  Memory squares;
  Memory sizes;  // Only for a user's data.
};

// Equal terms round alike, so for a user's data the slack also holds 3 deviations of every term.
inline constexpr double kAlikeShare = 3 / kSigmas;

// What all blocks share.
struct Job {
  const Attention& op;
  const Inputs& inputs;
  Roundoffs errors;
  Attention::Slots at = op.slots();
  bool backward = op.pass == AttentionPass::backward;
  Dropout dropout;        // The mask that is reproduced.
  double mask_noise = 0;  // Of one that is not: 12 times this is Hoeffding's bound.

  Operand q, k, v, d_o;
  BoundedTensors outputs;

  // The relative deviation of a factor that is stored short. Its errors are bounded, so that 7
  // true deviations, which are 4 roundoffs, are as safe as 12 of a sum's.
  double rounding() const { return errors.stored / 3 + 1.5 * errors.operands; }
  // The same for a sum over this many keys or queries that is stored short after each 32.
  double partial(std::int64_t terms) const {
    return errors.partial_sums / 3 * std::sqrt(static_cast<double>(ceil_div(terms, 32)));
  }
  std::int64_t rows_per_key() const { return round_up(op.queries, 32) * (op.heads / op.kv_heads); }
  double underflow() const { return errors.stored / 3 * errors.smallest_stored; }
};

// The gradients of one key-value head, and their variances, as far as one task has summed them.
struct KeyGradients {
  struct Sums {
    Reals values, variances, deviations;
  };
  Sums dk, dv;
};

struct QueryBlock {
  std::int64_t head;
  std::int64_t first;  // Its first query.
};

// Writes the outputs of these queries, which share the key-value head `unit`, counted through all
// items. Returns their part of that head's gradients.
KeyGradients run_blocks(Job& job, std::int64_t unit, const std::vector<QueryBlock>& blocks);

}  // namespace dnnbench::attention
