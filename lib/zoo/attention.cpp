// Attention as GPU kernels round it, one query at a time, and the slips that such kernels make.
#include <algorithm>
#include <numbers>

#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "cpu/kernel.h"
#include "zoo/emulated_gemm.h"
#include "zoo/herd.h"

namespace dnnbench::zoo {
namespace {

enum class Slip : std::uint8_t {
  none,
  sees_one_more,
  sees_one_fewer,
  other_alignment,
  wrong_kv_head,
  dropped_key,
  no_maximum,
  padding_in_maximum,
  dropped_bias,
  unscaled_dropout,
  no_dropout,
  unscaled_dk,
  binary_stats
};

struct Style {
  bool normalises_first = false;  // It rounds the weights after their division, and not before.
  bool own_mask = false;
  Slip slip = Slip::none;
  Operands operands = Operands::stored;
};

class Emulated {
 public:
  Emulated(const Attention& op, Style style)
      : op_(op),
        style_(style),
        at_(op.slots()),
        size_(op.head_size),
        scale_(static_cast<float>(op.scale())) {}

  void operator()(const std::vector<void*>& tensors, void*) {
    tensors_ = tensors;
    dropout_ = Dropout::of(tensors, at_.dropout);
    if (style_.own_mask) dropout_.seed = ~dropout_.seed;
    if (slips(Slip::no_dropout)) dropout_.rate = 0;
    const std::vector<TensorSpec> specs = op_.tensors();
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if (specs[i].role == Role::output) std::fill_n(get(i), specs[i].layout.elements(), 0.0F);
    }
    parallel_tasks(op_.batch, [&](std::int64_t item, int) {
      for (std::int64_t head = 0; head < op_.heads; ++head) {
        for (std::int64_t query = 0; query < op_.lengths(item).queries; ++query)
          vectorized([&](auto) { run_row(item, head, query); });
      }
    });
  }

 private:
  using Floats = std::vector<float>;

  float* get(std::size_t slot, std::int64_t row = 0) const {
    return static_cast<float*>(tensors_[slot]) + row * size_;
  }
  bool slips(Slip slip) const { return style_.slip == slip; }
  float factor(float value) const { return shorten(value, style_.operands, true); }
  float stored(float value) const {
    return factor(static_cast<float>(round_to(op_.types.input, value)));
  }

  float dot(const float* left, const float* right) const {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t c = 0; c < size_; ++c) sum += factor(left[c]) * factor(right[c]);
    return sum;
  }

  void add_scaled(float* __restrict sums, float weight, const float* row) const {
    for (std::int64_t c = 0; c < size_; ++c) sums[c] += weight * factor(row[c]);
  }

  std::int64_t keys_seen(std::int64_t item, std::int64_t query) const {
    const auto [queries, keys] = op_.lengths(item);
    const bool from_end = (op_.causal == Causal::end) != slips(Slip::other_alignment);
    std::int64_t seen =
        op_.causal == Causal::none ? keys : query + 1 + (from_end ? keys - queries : 0);
    seen += (slips(Slip::sees_one_more) ? 1 : 0) - (slips(Slip::sees_one_fewer) ? 1 : 0);
    if (slips(Slip::dropped_key)) seen = std::min(seen, keys - 1);
    return std::clamp<std::int64_t>(seen, 0, op_.causal == Causal::none ? op_.keys : keys);
  }

  float keep(std::int64_t row, std::int64_t key) const {
    const auto kept = static_cast<float>(dropout_.factor(row * op_.keys + key));
    return slips(Slip::unscaled_dropout) ? std::min(kept, 1.0F) : kept;
  }

  void run_row(std::int64_t item, std::int64_t head, std::int64_t query) const {
    const std::int64_t row = (item * op_.heads + head) * op_.queries + query;
    const std::int64_t kv_head =
        slips(Slip::wrong_kv_head) ? head % op_.kv_heads : head / (op_.heads / op_.kv_heads);
    const std::int64_t first = (item * op_.kv_heads + kv_head) * op_.keys;
    const std::int64_t seen = keys_seen(item, query);
    if (seen == 0) return;
    Floats scores;
    for (std::int64_t j = 0; j < seen; ++j) {
      const bool biased = op_.has_bias && !slips(Slip::dropped_bias);
      scores.push_back(scale_ * dot(get(at_.q, row), get(at_.k, first + j)) +
                       (biased ? get(at_.bias)[(head * op_.queries + query) * op_.keys + j] : 0));
    }
    float largest = slips(Slip::no_maximum) ? 0 : std::ranges::max(scores);
    if (slips(Slip::padding_in_maximum) && seen % 64 != 0) largest = std::max(largest, 0.0F);
    float total = 0;
    for (const float score : scores) total += std::exp(score - largest);
    const float early = style_.normalises_first ? total : 1;
    Floats o(static_cast<std::size_t>(size_));
    for (std::int64_t j = 0; j < seen; ++j)
      add_scaled(o.data(), stored(std::exp(scores.begin()[j] - largest) / early * keep(row, j)),
                 get(at_.v, first + j));
    for (float& value : o)
      value = static_cast<float>(round_to(op_.types.input, value * early / total));
    const float stats = largest + std::log(total);
    if (op_.pass == AttentionPass::train)
      get(at_.stats)[row] = slips(Slip::binary_stats) ? stats / std::numbers::ln2_v<float> : stats;
    if (op_.pass != AttentionPass::backward) return void(std::ranges::copy(o, get(at_.o, row)));

    const float along_o = dot(get(at_.d_o, row), o.data());
    for (std::int64_t j = 0; j < seen; ++j) {
      const float p = std::exp(scores.begin()[j] - stats);
      const float gradient =
          (style_.normalises_first ? stored(p) : p) *
          (keep(row, j) * dot(get(at_.d_o, row), get(at_.v, first + j)) - along_o);
      const float ds =
          style_.normalises_first ? stored(gradient * scale_) : stored(gradient) * scale_;
      add_scaled(get(at_.dv, first + j), stored(p * keep(row, j)), get(at_.d_o, row));
      add_scaled(get(at_.dk, first + j), slips(Slip::unscaled_dk) ? ds / scale_ : ds,
                 get(at_.q, row));
      add_scaled(get(at_.dq, row), ds, get(at_.k, first + j));
    }
  }

  const Attention& op_;
  Style style_;
  Attention::Slots at_;
  std::int64_t size_;
  float scale_;
  std::vector<void*> tensors_;
  Dropout dropout_;
};

Herd::Build emulated(const Attention& op, const Style& style) {
  return [&op, style] {
    return cpu::make_runner(op, {cpu::dense_tensors(op), 0, Emulated(op, style)});
  };
}

void add_slips(Herd& herd, const Attention& op, Style style) {
  const auto add = [&](bool applies, const std::string& name, Slip slip) {
    style.slip = slip;
    if (applies) herd.add_faulty(name, emulated(op, style));
  };
  const bool causal = op.causal != Causal::none;
  add(causal, "causal-off-by-one.0", Slip::sees_one_more);
  add(causal, "causal-off-by-one.1", Slip::sees_one_fewer);
  add(causal && op.queries != op.keys, "causal-alignment", Slip::other_alignment);
  add(!causal && op.has_lengths(), "length-off-by-one", Slip::sees_one_more);
  add(op.kv_heads > 1 && op.kv_heads < op.heads, "wrong-kv-head", Slip::wrong_kv_head);
  add(op.causal != Causal::start || op.queries >= op.keys, "dropped-key", Slip::dropped_key);
  add(true, "no-maximum", Slip::no_maximum);
  add(causal || op.keys % 64 != 0, "part-filled-tile", Slip::padding_in_maximum);
  add(op.has_bias, "dropped-bias", Slip::dropped_bias);
  add(op.dropout > 0, "unscaled-dropout", Slip::unscaled_dropout);
  add(op.dropout > 0, "no-dropout", Slip::no_dropout);
  add(op.pass == AttentionPass::backward && op.scale() != 1, "unscaled-dk", Slip::unscaled_dk);
  add(op.pass == AttentionPass::train, "binary-stats", Slip::binary_stats);
  if (op.types.input == DataType::f32 && !op.types.tf32) {
    style.operands = Operands::tf32;
    add(true, "tf32-for-f32", Slip::none);
  }
  if (!op.has_lengths()) herd.add_output_faults();
}

}  // namespace

void populate(Herd& herd, const Attention& op) {
  if (op.types.input == DataType::f64) throw Unsupported("f64 attention is not emulated");
  Arithmetic arithmetic;
  if (op.types.tf32) arithmetic = {.operands = Operands::tf32, .tensor_cores = true};
  const auto add = [&](const std::string& name, Style style) {
    style.operands = arithmetic.operands;
    arithmetic.own_dropout = style.own_mask;
    herd.add_honest(name, arithmetic, emulated(op, style));
    add_slips(herd, op, style);
  };
  add("flash", {});
  add("normalised", {.normalises_first = true});
  if (op.dropout > 0) add("own-mask", {.own_mask = true});
}

}  // namespace dnnbench::zoo
