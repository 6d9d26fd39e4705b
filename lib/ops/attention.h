#pragma once

#include "ops/fields.h"
#include "ops/formula.h"

namespace dnnbench {

enum class AttentionPass : std::uint8_t { infer, train, backward };

// Which query sees key j first: query j, or the one as far from the last query as j is from the
// last key.
enum class Causal : std::uint8_t { none, start, end };

// o = dropout(softmax(scale q k^T + bias)) v, over the keys that each query sees.
class Attention final : public Formula {
 public:
  // Positions in tensors().
  struct Slots {
    std::size_t q = 0, k = 1, v = 2;
    std::size_t o = kAbsent, stats = kAbsent;
    std::size_t d_o = kAbsent, dq = kAbsent, dk = kAbsent, dv = kAbsent;
    std::size_t bias = kAbsent, q_lengths = kAbsent, k_lengths = kAbsent;
    std::size_t dropout = kAbsent;
  };

  struct Lengths {
    std::int64_t queries;
    std::int64_t keys;
  };

  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t queries = 1;
  std::int64_t keys = 1;
  std::int64_t head_size = 1;
  AttentionPass pass = AttentionPass::infer;
  Causal causal = Causal::none;
  bool has_bias = false;
  bool heads_inner = false;  // The layout is bshd.
  std::optional<double> given_scale;
  bool ragged = false;          // The lengths are drawn from the sizes.
  std::vector<Lengths> listed;  // Otherwise one per batch item, or none.
  double dropout = 0;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "attention"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override { return describe().first; }
  double flops() const override;
  bool is_memory_bound() const override { return false; }
  std::vector<Scenario> scenarios() const override;
  std::optional<std::size_t> dropout_rate() const override;
  std::vector<std::string> simplifications() const override;

  Slots slots() const { return describe().second; }
  double scale() const;
  bool has_lengths() const { return ragged || !listed.empty(); }
  Lengths lengths(std::int64_t item) const;
  // Of q and o, or of k and v.
  Layout layout(std::int64_t head_count, std::int64_t rows) const;

 private:
  std::pair<std::vector<TensorSpec>, Slots> describe() const;
};

}  // namespace dnnbench
