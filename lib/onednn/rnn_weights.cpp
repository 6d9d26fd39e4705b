#include "onednn/rnn_weights.h"

#include <cstring>

#include "core/element.h"
#include "core/reorder.h"

namespace dnnbench::onednn {

Dims RnnWeights::own_bytes() const {
  const std::int64_t units = op_.layers * op_.directions() * op_.hidden;
  const std::int64_t stored = size_of(op_.types.input);
  const std::int64_t gradient = op_.pass == RnnPass::backward ? size_of(DataType::f32) : 0;
  const std::int64_t rows = units * op_.gates();
  return {rows * op_.input * stored,
          rows * op_.state() * stored,
          units * bias_gates() * size_of(DataType::f32),
          rows * op_.input * gradient,
          rows * op_.state() * gradient,
          units * bias_gates() * gradient,
          units * op_.projection * gradient};
}

std::vector<RnnWeights::Part> RnnWeights::parts() const {
  const bool gru = op_.cell == RnnCell::gru;
  std::vector<Part> all;
  for (std::int64_t layer = 0; layer < op_.layers * op_.directions(); ++layer) {
    const bool later = layer >= op_.directions();
    for (std::int64_t gate = 0; gate < op_.gates(); ++gate) {
      const std::int64_t theirs = gru && gate < 2 ? 1 - gate : gate;
      const auto add = [&](Rnn::Variable variable, std::int64_t row, std::int64_t inputs, Own own,
                           std::int64_t place) {
        all.push_back({variable, (row * op_.gates() + gate) * op_.hidden * inputs, inputs, own,
                       layer, place});
      };
      add(later ? Rnn::kLaterWeights : Rnn::kFirstWeights, later ? layer - op_.directions() : layer,
          op_.input, kInputMatrix, theirs);
      add(Rnn::kRecurrent, layer, op_.state(), kStateMatrix, theirs);
      add(Rnn::kInputBias, layer, 1, kBias, theirs);
      add(Rnn::kStateBias, layer, 1, kBias, gru && gate == 2 ? 3 : theirs);
    }
  }
  return all;
}

void RnnWeights::pack(const Bindings& bindings) const {
  const DataType type = op_.types.input;
  auto* const biases = static_cast<float*>(bindings.tensors[position(kBias)]);
  std::memset(biases, 0, static_cast<std::size_t>(own_bytes()[kBias]));
  for (const Part& part : parts()) {
    const auto* const source =
        static_cast<const std::byte*>(bindings.tensors[at_.value[part.variable]]) +
        part.offset * size_of(type);
    if (part.own == kBias) {
      for (std::int64_t i = 0; i < op_.hidden; ++i)
        biases[(part.layer * bias_gates() + part.gate) * op_.hidden + i] +=
            static_cast<float>(load(type, source, i));
      continue;
    }
    const std::int64_t bytes = op_.hidden * part.inputs * size_of(type);
    std::copy_n(source, bytes,
                static_cast<std::byte*>(bindings.tensors[position(part.own)]) +
                    (part.layer * op_.gates() + part.gate) * bytes);
  }
}

void RnnWeights::clear_gradients(const Bindings& bindings) const {
  const Dims bytes = own_bytes();
  for (std::size_t own = kInputGradient; own < kCount; ++own)
    std::memset(bindings.tensors[position(own)], 0, static_cast<std::size_t>(bytes[own]));
}

void RnnWeights::unpack_gradients(const Bindings& bindings) const {
  const DataType type = op_.types.input;
  const auto own = [&](std::size_t which) {
    return static_cast<const float*>(bindings.tensors[position(which)]);
  };
  for (const Part& part : parts()) {
    const std::int64_t width = (part.own == kBias ? bias_gates() : op_.gates()) * op_.hidden;
    const Dims shape{op_.hidden, part.inputs};
    reorder(
        {own(kInputGradient + part.own) + part.layer * part.inputs * width + part.gate * op_.hidden,
         DataType::f32,
         {shape, {1, width}}},
        static_cast<std::byte*>(bindings.tensors[at_.gradient[part.variable]]) +
            part.offset * size_of(type),
        type, Layout::row_major(shape));
  }
  if (op_.projection == 0) return;
  const Dims shape{op_.layers * op_.directions(), op_.projection, op_.hidden};
  reorder({own(kProjectionGradient), DataType::f32, Layout::dense(shape, "loi", "lio")},
          bindings.tensors[at_.gradient[Rnn::kProjection]], type, Layout::row_major(shape));
}

}  // namespace dnnbench::onednn
