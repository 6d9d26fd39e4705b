#pragma once

#include "ops/fields.h"
#include "ops/formula.h"

namespace dnnbench {

// Gates are stored as cuDNN and PyTorch order them: input, forget, candidate and output for an
// LSTM, and reset, update and candidate for a GRU.
enum class RnnCell : std::uint8_t { lstm, gru, tanh, relu };
enum class RnnPass : std::uint8_t { infer, train, backward };

class Rnn final : public Formula {
 public:
  // What a gradient exists for. Weights and states are stacked by layer, and within it by
  // direction.
  enum Variable : std::uint8_t {
    kInput,         // x [steps, batch, input]
    kHidden,        // hx [layers directions, batch, state]
    kMemory,        // cx [layers directions, batch, hidden]
    kFirstWeights,  // w [directions, gates hidden, input]
    kLaterWeights,  // w2 [(layers - 1) directions, gates hidden, directions state]
    kRecurrent,     // r [layers directions, gates hidden, state]
    kInputBias,     // bw [layers directions, gates hidden]
    kStateBias,     // br, the same
    kProjection,    // p [layers directions, state, hidden]
    kVariables
  };

  // Positions in tensors(), or kAbsent.
  struct Slots {
    std::array<std::size_t, kVariables> value;
    std::array<std::size_t, kVariables> gradient;
    // y, hy and cy; in the backward pass, their gradients.
    std::size_t y = kAbsent, hy = kAbsent, cy = kAbsent;
    std::size_t lengths = kAbsent, dropout = kAbsent;
  };

  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t input = 1;
  std::int64_t hidden = 1;
  std::int64_t layers = 1;
  std::int64_t projection = 0;  // 0 for none.
  RnnCell cell = RnnCell::lstm;
  RnnPass pass = RnnPass::infer;
  bool bidirectional = false;
  bool skip_input = false;  // The first layer adds x to each gate, without weights.
  bool batch_major = false;
  bool ragged = false;  // The lengths are drawn from the sizes.
  Dims listed;          // Otherwise one per item, or none.
  double dropout = 0;   // Of the outputs of all layers but the last.

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "rnn"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override { return describe().first; }
  double flops() const override;
  bool is_memory_bound() const override { return false; }
  std::vector<Scenario> scenarios() const override;
  std::optional<std::size_t> dropout_rate() const override;
  std::vector<std::string> simplifications() const override;

  Slots slots() const { return describe().second; }
  std::int64_t gates() const { return cell == RnnCell::lstm ? 4 : (cell == RnnCell::gru ? 3 : 1); }
  std::int64_t directions() const { return bidirectional ? 2 : 1; }
  std::int64_t state() const { return projection > 0 ? projection : hidden; }
  bool has_lengths() const { return ragged || !listed.empty(); }
  std::int64_t length(std::int64_t item) const;

 private:
  std::pair<std::vector<TensorSpec>, Slots> describe() const;
};

}  // namespace dnnbench
