// RNNs as GPU kernels round them, and the slips that RNN and CTC kernels make.
#include "ops/rnn_math.h"
#include "zoo/tampering.h"

namespace dnnbench::zoo {
namespace {

// It stores every product and state as short as the inputs, and may draw a mask of its own.
std::unique_ptr<Runner> stepwise(const Rnn& op, bool own_mask, bool drops = true,
                                 bool rescales = true) {
  const auto shorten = [type = op.types.input](std::span<float> values, auto) {
    for (float& value : values) value = static_cast<float>(round_to(type, value));
  };
  const auto run = [&op, shorten, own_mask, drops](const std::vector<void*>& tensors, void*) {
    Dropout dropout = drops ? Dropout::of(tensors, op.slots().dropout) : Dropout{};
    if (own_mask) dropout.seed = ~dropout.seed;
    RnnMath<float> math(op, {shorten, shorten});
    math.forward(tensors, dropout);
    if (op.pass == RnnPass::backward) math.backward(tensors);
  };
  const auto unscale = [at = op.slots()](const Dense& dense) {
    dense.map(at.value[Rnn::kLaterWeights],
              [&](double weight) { return weight * (1 - dense.get(at.dropout, 0)); });
  };
  const cpu::Kernel kernel{cpu::dense_tensors(op), 0, run};
  return cpu::make_runner(op, rescales ? kernel : tampered(kernel, {unscale}));
}

// Exchanges the first two gates.
void swap_gates(const Rnn& op, const Dense& dense,
                const std::array<std::size_t, Rnn::kVariables>& slots) {
  for (const Rnn::Variable variable : {Rnn::kFirstWeights, Rnn::kLaterWeights, Rnn::kRecurrent,
                                       Rnn::kInputBias, Rnn::kStateBias}) {
    const std::size_t slot = slots.at(variable);
    if (slot == kAbsent) continue;
    const std::int64_t gate = dense.count(slot) / dense.specs[slot].layout.shape[0] / op.gates();
    for (std::int64_t i = 0; i < dense.count(slot); ++i) {
      if (i / gate % op.gates() == 0) dense.swap(slot, i, i + gate);
    }
  }
}

Tampering zeroing(std::size_t slot) {
  return {[slot](const Dense& dense) { dense.map(slot, [](double) { return 0; }); }};
}

}  // namespace

void populate(Herd& herd, const Rnn& op) {
  PlainHerd plain(herd, op);
  const Rnn::Slots at = op.slots();
  plain.tamper(op.gates() > 1, "swapped-gates",
               {[&op, at](const Dense& dense) { swap_gates(op, dense, at.value); },
                [&op, at](const Dense& dense) { swap_gates(op, dense, at.gradient); }});
  plain.tamper(true, "dropped-initial-state", zeroing(at.value[Rnn::kHidden]));
  plain.tamper(op.cell != RnnCell::relu || op.pass != RnnPass::backward, "dropped-state-bias",
               zeroing(at.value[Rnn::kStateBias]));
  plain.tamper(op.cell == RnnCell::gru, "bias-outside-reset", {[&op, at](const Dense& dense) {
                 const std::size_t inner = at.value[Rnn::kStateBias];
                 for (std::int64_t i = 0; i < dense.count(inner); ++i) {
                   if (i / op.hidden % 3 != 2) continue;
                   dense.set(at.value[Rnn::kInputBias], i,
                             dense.get(at.value[Rnn::kInputBias], i) + dense.get(inner, i));
                   dense.set(inner, i, 0);
                 }
               }});
  plain.tamper(op.cell == RnnCell::lstm && op.pass != RnnPass::backward, "clipped-memory",
               {[at](const Dense& dense) {
                 dense.map(at.value[Rnn::kMemory],
                           [](double c) { return std::clamp(c, -50.0, 50.0); });
               }});
  plain.misread(op.has_lengths(), "ignored-lengths", [](Rnn& other) {
    other.listed.assign(static_cast<std::size_t>(other.batch), other.steps);
  });
  if (!op.has_lengths()) herd.add_output_faults();
  if (op.types.input == DataType::f64) return;
  if (size_of(op.types.input) == 2)
    herd.add_honest("stepwise", {}, [&op] { return stepwise(op, false); });
  if (op.dropout == 0) return;
  herd.add_honest("own-mask", {.own_dropout = true}, [&op] { return stepwise(op, true); });
  herd.add_faulty("unscaled-dropout", [&op] { return stepwise(op, true, true, false); });
  herd.add_faulty("no-dropout", [&op] { return stepwise(op, true, false); });
}

void populate(Herd& herd, const Ctc& op) {
  PlainHerd plain(herd, op);
  const auto blank_last = [&op](std::size_t slot) {
    return [&op, slot](const Dense& dense) {
      for (std::int64_t row = 0; row < dense.count(slot); row += op.classes)
        dense.swap(slot, row, row + op.classes - 1);
    };
  };
  plain.tamper(true, "wrong-blank", {blank_last(Ctc::kLogits), blank_last(Ctc::kGradient)});
  const auto with_lengths = [&op](auto change) {
    return [&op, change](Ctc& other) {
      other.listed.clear();
      for (std::int64_t item = 0; item < op.batch; ++item)
        change(other.listed.emplace_back(op.lengths(item)));
    };
  };
  const bool uneven = op.ragged || !op.listed.empty();
  plain.misread(uneven, "ignored-lengths",
                with_lengths([&op](Ctc::Lengths& one) { one.steps = op.steps; }));
  plain.misread(true, "dropped-label",
                with_lengths([](Ctc::Lengths& one) { one.labels -= one.labels > 0 ? 1 : 0; }));
  if (!uneven) herd.add_output_faults();
}

}  // namespace dnnbench::zoo
