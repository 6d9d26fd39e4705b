// An RNN's weights as oneDNN takes them: all layers in one tensor, a GRU's update gate first, and
// one bias for each gate's two.
#pragma once

#include "backend/candidate.h"
#include "ops/rnn.h"

namespace dnnbench::onednn {

class RnnWeights {
 public:
  // Tensors after the operator's. Matrices are [layer, gate, output, input] in the problem's type,
  // and their gradients [layer, input, gate, output] in f32. Biases are f32.
  enum Own : std::uint8_t {
    kInputMatrix,
    kStateMatrix,
    kBias,
    kInputGradient,
    kStateGradient,
    kBiasGradient,
    kProjectionGradient,
    kCount
  };

  explicit RnnWeights(const Rnn& op) : op_(op), at_(op.slots()), first_(op.tensors().size()) {}

  std::size_t position(std::size_t own) const { return first_ + own; }
  // A GRU keeps its candidate's two biases apart.
  std::int64_t bias_gates() const { return op_.gates() + (op_.cell == RnnCell::gru ? 1 : 0); }
  Dims own_bytes() const;

  void pack(const Bindings& bindings) const;
  // oneDNN adds to them.
  void clear_gradients(const Bindings& bindings) const;
  void unpack_gradients(const Bindings& bindings) const;

 private:
  // One gate's part of one of our tensors, and where oneDNN has it.
  struct Part {
    Rnn::Variable variable;
    std::int64_t offset;  // In elements.
    std::int64_t inputs;  // 1 for a bias.
    Own own;
    std::int64_t layer;  // With the direction.
    std::int64_t gate;
  };

  std::vector<Part> parts() const;

  const Rnn& op_;
  Rnn::Slots at_;
  std::size_t first_;
};

}  // namespace dnnbench::onednn
