// The equations of a recurrent network, forward and backward, on dense row-major tensors. The
// reference runs them in f64 and the built-in algorithm in the problem's precision. With x the
// layer's input, a = w x + bw and b = r h + br:
//   tanh, relu   h = f(a + b)
//   lstm         [i f g o] = a + b
//                c = sigmoid(f) c + sigmoid(i) tanh(g)      h = p (sigmoid(o) tanh(c))
//   gru          n = tanh(a_n + sigmoid(a_r + b_r) b_n)     h = n + sigmoid(a_z + b_z) (h - n)
// An item rests outside its length: its state stays, and its output is 0.
#pragma once

#include <algorithm>
#include <span>

#include "core/blas.h"
#include "core/host_memory.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "ops/rnn.h"

namespace dnnbench {

// Lets a caller disturb intermediate values as some arithmetic would.
template <class T>
struct RnnRounding {
  // After a matrix product of this many terms each.
  std::function<void(std::span<T>, std::int64_t terms)> product = [](std::span<T>, std::int64_t) {};
  // For what a kernel keeps between steps; `function` says that exp or tanh went into it.
  std::function<void(std::span<T>, bool function)> kept = [](std::span<T>, bool) {};
  // A relu whose input is nearer to 0 than this takes the other derivative.
  T flip_within = 0;
};

template <class T>
class RnnMath {
 public:
  using Tensors = std::vector<void*>;

  RnnMath(const Rnn& op, RnnRounding<T> rounding = {})
      : op_(op),
        at_(op.slots()),
        rounding_(std::move(rounding)),
        rows_(op.steps * op.batch),
        width_(op.gates() * op.hidden),
        runs_(static_cast<std::size_t>(op.layers * op.directions())),
        outputs_(static_cast<std::size_t>(op.layers)) {}

  // Writes y, hy and cy, unless the problem is a backward pass.
  void forward(const Tensors& tensors, const Dropout& dropout) {
    tensors_ = tensors;
    dropout_ = dropout;
    for (std::int64_t layer = 0; layer < op_.layers; ++layer) {
      Values& output = outputs_.begin()[layer] = Values(rows_ * output_width());
      for (std::int64_t direction = 0; direction < op_.directions(); ++direction)
        run_forward(layer, direction, output);
      if (layer + 1 < op_.layers) drop(layer, output);
    }
    if (op_.pass != RnnPass::backward) std::ranges::copy(outputs_.back(), get(at_.y));
  }

  // After forward() on the same inputs.
  void backward(const Tensors& tensors) {
    tensors_ = tensors;
    Values above(get(at_.y), get(at_.y) + rows_ * output_width());
    for (std::int64_t layer = op_.layers - 1; layer >= 0; --layer) {
      Values below(rows_ * input_width(layer));
      for (std::int64_t direction = 0; direction < op_.directions(); ++direction)
        run_backward(layer, direction, above, below);
      if (layer > 0) drop(layer - 1, below);
      above = std::move(below);
    }
    std::ranges::copy(above, get(at_.gradient[Rnn::kInput]));
  }

 private:
  using Values = ScratchVector<T>;

  // What one direction of one layer leaves for its gradient, by step and item.
  struct Run {
    Values gates;     // After their functions; for a relu, before.
    Values hidden;    // The state before the step.
    Values memory;    // For an lstm c before the step, and for a gru b_n.
    Values squashed;  // tanh(c) after the step.
  };

  static T sigmoid(T x) { return 1 / (1 + std::exp(-x)); }

  T* get(std::size_t slot, std::int64_t offset = 0) const {
    return static_cast<T*>(tensors_[slot]) + offset;
  }
  std::int64_t output_width() const { return op_.directions() * op_.state(); }
  std::int64_t input_width(std::int64_t layer) const {
    return layer == 0 ? op_.input : output_width();
  }
  const T* input_of(std::int64_t layer) const {
    return layer == 0 ? get(at_.value[Rnn::kInput]) : outputs_.begin()[layer - 1].data();
  }
  std::int64_t step_at(std::int64_t direction, std::int64_t turn) const {
    return direction == 0 ? turn : op_.steps - 1 - turn;
  }

  // Null for a layer that skips its input weights.
  T* input_weights(const std::array<std::size_t, Rnn::kVariables>& slots, std::int64_t layer,
                   std::int64_t index) const {
    if (layer > 0)
      return get(slots[Rnn::kLaterWeights], (index - op_.directions()) * width_ * output_width());
    return op_.skip_input ? nullptr : get(slots[Rnn::kFirstWeights], index * width_ * op_.input);
  }

  void multiply(std::int64_t m, std::int64_t n, std::int64_t k, Matrix<T> a, Matrix<T> b, T* c,
                bool accumulate = false) const {
    const std::int64_t piece = m * n * k < 1 << 18 ? n : round_up(balanced_piece(n, n), 16);
    parallel_ranges(n, piece, [&](std::int64_t begin, std::int64_t end) {
      gemm<T>(m, end - begin, k, a,
              {b.data + begin * (b.transposed ? b.leading : 1), b.leading, b.transposed}, c + begin,
              n, accumulate);
    });
    rounding_.product({c, static_cast<std::size_t>(m * n)}, k);
  }

  void drop(std::int64_t layer, Values& values) const {
    const std::int64_t count = std::ssize(values);
    for (std::int64_t i = 0; dropout_.rate > 0 && i < count; ++i)
      values.begin()[i] *= static_cast<T>(dropout_.factor(layer * count + i));
  }

  // `gates` holds a, and `out` the unit's state if it has no projection.
  void cell_forward(T* __restrict gates, const T* __restrict b, T* __restrict c,
                    T* __restrict memory, T* __restrict squashed, T* __restrict out) const {
    const std::int64_t h = op_.hidden;
    const auto activate = [&](std::int64_t first, std::int64_t count, auto function) {
      for (std::int64_t j = first * h; j < (first + count) * h; ++j)
        gates[j] = function(gates[j] + b[j]);
    };
    const auto squash = [](T x) { return std::tanh(x); };
    const auto keep = [&](T* values, std::int64_t count) {
      rounding_.kept({values, static_cast<std::size_t>(count)}, op_.cell != RnnCell::relu);
    };
    if (op_.cell == RnnCell::lstm) {
      activate(0, 2, sigmoid);
      activate(2, 1, squash);
      activate(3, 1, sigmoid);
      keep(gates, width_);
      std::copy_n(c, h, memory);
      for (std::int64_t j = 0; j < h; ++j) c[j] = gates[h + j] * c[j] + gates[j] * gates[2 * h + j];
      keep(c, h);
      for (std::int64_t j = 0; j < h; ++j)
        out[j] = gates[3 * h + j] * (squashed[j] = std::tanh(c[j]));
    } else if (op_.cell == RnnCell::gru) {
      activate(0, 2, sigmoid);
      for (std::int64_t j = 0; j < h; ++j)
        gates[2 * h + j] = std::tanh(gates[2 * h + j] + gates[j] * (memory[j] = b[2 * h + j]));
      keep(gates, width_);
      for (std::int64_t j = 0; j < h; ++j)
        out[j] = gates[2 * h + j] + gates[h + j] * (out[j] - gates[2 * h + j]);
    } else {
      op_.cell == RnnCell::tanh ? activate(0, 1, squash) : activate(0, 1, [](T x) { return x; });
      keep(gates, h);
      for (std::int64_t j = 0; j < h; ++j)
        out[j] = op_.cell == RnnCell::relu && gates[j] < 0 ? 0 : gates[j];
    }
    keep(out, h);
  }

  void run_forward(std::int64_t layer, std::int64_t direction, Values& output) {
    const std::int64_t index = layer * op_.directions() + direction;
    const std::int64_t n = op_.batch;
    const std::int64_t h = op_.hidden;
    const std::int64_t p = op_.state();
    const bool lstm = op_.cell == RnnCell::lstm;
    Run& run = runs_.begin()[index] = {Values(rows_ * width_), Values(rows_ * p), Values(rows_ * h),
                                       Values(rows_ * h)};
    const T* const weights = input_weights(at_.value, layer, index);
    if (weights != nullptr)
      multiply(rows_, width_, input_width(layer), {input_of(layer), input_width(layer)},
               {weights, input_width(layer), true}, run.gates.data());
    const auto initial = [&](Rnn::Variable which, std::int64_t size) {
      return Values(get(at_.value[which], index * size), get(at_.value[which], (index + 1) * size));
    };
    Values state = initial(Rnn::kHidden, n * p);
    Values memory = lstm ? initial(Rnn::kMemory, n * h) : Values(n * h);
    Values b(n * width_);
    Values units(n * h);
    for (std::int64_t turn = 0; turn < op_.steps; ++turn) {
      const std::int64_t t = step_at(direction, turn);
      std::ranges::copy(state, run.hidden.data() + t * n * p);
      multiply(n, width_, p, {state.data(), p},
               {get(at_.value[Rnn::kRecurrent], index * width_ * p), p, true}, b.data());
      if (op_.projection == 0) units = state;
      for_each_active(t, [&](std::int64_t item, std::int64_t row) {
        T* const gates = run.gates.data() + row * width_;
        const T* const input_bias = get(at_.value[Rnn::kInputBias], index * width_);
        const T* const state_bias = get(at_.value[Rnn::kStateBias], index * width_);
        for (std::int64_t gate = 0; weights == nullptr && gate < op_.gates(); ++gate)
          std::copy_n(input_of(layer) + row * h, h, gates + gate * h);
        std::transform(gates, gates + width_, input_bias, gates, std::plus{});
        std::transform(state_bias, state_bias + width_, b.data() + item * width_,
                       b.data() + item * width_, std::plus{});
        cell_forward(gates, b.data() + item * width_, memory.data() + item * h,
                     run.memory.data() + row * h, run.squashed.data() + row * h,
                     units.data() + item * h);
      });
      if (op_.projection > 0)
        multiply(n, p, h, {units.data(), h},
                 {get(at_.value[Rnn::kProjection], index * p * h), h, true}, b.data());
      for_each_active(t, [&](std::int64_t item, std::int64_t row) {
        std::copy_n((op_.projection > 0 ? b : units).data() + item * p, p, state.data() + item * p);
        std::copy_n(state.data() + item * p, p,
                    output.data() + row * output_width() + direction * p);
      });
    }
    if (op_.pass == RnnPass::backward) return;
    run = {};
    std::ranges::copy(state, get(at_.hy, index * n * p));
    if (lstm) std::ranges::copy(memory, get(at_.cy, index * n * h));
  }

  template <class Visit>
  void for_each_active(std::int64_t t, Visit visit) const {
    vectorized([&](auto) {
      for (std::int64_t item = 0; item < op_.batch; ++item) {
        if (t < op_.length(item)) visit(item, t * op_.batch + item);
      }
    });
  }

  // From the units' gradient `du` to that of a. `dh` gets what reaches the earlier state directly,
  // and `dc` moves a step back.
  void cell_backward(const Run& run, std::int64_t row, const T* __restrict du, T* __restrict da,
                     T* __restrict dh, T* __restrict dc) const {
    const std::int64_t h = op_.hidden;
    const T* __restrict const gates = run.gates.data() + row * width_;
    const T* __restrict const memory = run.memory.data() + row * h;
    std::fill_n(dh, op_.state(), T{0});
    for (std::int64_t j = 0; op_.cell == RnnCell::lstm && j < h; ++j) {
      const auto [in, forget, candidate, out] =
          std::array{gates[j], gates[h + j], gates[2 * h + j], gates[3 * h + j]};
      const T squashed = run.squashed.begin()[row * h + j];
      const T total = dc[j] + du[j] * out * (1 - squashed * squashed);
      da[j] = total * candidate * in * (1 - in);
      da[h + j] = total * memory[j] * forget * (1 - forget);
      da[2 * h + j] = total * in * (1 - candidate * candidate);
      da[3 * h + j] = du[j] * squashed * out * (1 - out);
      dc[j] = total * forget;
    }
    for (std::int64_t j = 0; op_.cell == RnnCell::gru && j < h; ++j) {
      const auto [reset, update, candidate] = std::array{gates[j], gates[h + j], gates[2 * h + j]};
      da[2 * h + j] = du[j] * (1 - update) * (1 - candidate * candidate);
      da[h + j] = du[j] * (run.hidden.begin()[row * h + j] - candidate) * update * (1 - update);
      da[j] = da[2 * h + j] * memory[j] * reset * (1 - reset);
      dh[j] = du[j] * update;
    }
    for (std::int64_t j = 0; op_.cell == RnnCell::tanh && j < h; ++j)
      da[j] = du[j] * (1 - gates[j] * gates[j]);
    for (std::int64_t j = 0; op_.cell == RnnCell::relu && j < h; ++j)
      da[j] = (gates[j] > 0) != (std::abs(gates[j]) < rounding_.flip_within) ? du[j] : 0;
    rounding_.kept({da, static_cast<std::size_t>(width_)}, false);
    rounding_.kept({dc, static_cast<std::size_t>(h)}, false);
  }

  // Only in a gru does the gradient of b differ from that of a.
  void reset_gradient(const Run& run, std::int64_t row, const Values& da, Values& db) const {
    const std::int64_t first = row * width_;
    std::copy_n(da.data() + first, width_, db.data() + first);
    for (std::int64_t j = first; j < first + op_.hidden; ++j)
      db.begin()[j + 2 * op_.hidden] *= run.gates.begin()[j];
  }

  void run_backward(std::int64_t layer, std::int64_t direction, const Values& above,
                    Values& below) {
    const std::int64_t index = layer * op_.directions() + direction;
    const std::int64_t n = op_.batch;
    const std::int64_t h = op_.hidden;
    const std::int64_t p = op_.state();
    const bool lstm = op_.cell == RnnCell::lstm;
    const Run& run = runs_.begin()[index];
    Values dh(get(at_.hy, index * n * p), get(at_.hy, (index + 1) * n * p));
    Values dc =
        lstm ? Values(get(at_.cy, index * n * h), get(at_.cy, (index + 1) * n * h)) : Values(n * h);
    Values da(rows_ * width_);
    Values gru_db(op_.cell == RnnCell::gru ? rows_ * width_ : 0);
    const Values& db = gru_db.empty() ? da : gru_db;
    Values dstates(rows_ * p);
    Values dunits(n * h);
    for (std::int64_t turn = op_.steps - 1; turn >= 0; --turn) {
      const std::int64_t t = step_at(direction, turn);
      T* const dstate = dstates.data() + t * n * p;
      for_each_active(t, [&](std::int64_t item, std::int64_t row) {
        const T* const from_above = above.data() + row * output_width() + direction * p;
        std::transform(from_above, from_above + p, dh.data() + item * p, dstate + item * p,
                       std::plus{});
      });
      if (op_.projection > 0)
        multiply(n, h, p, {dstate, p}, {get(at_.value[Rnn::kProjection], index * p * h), h},
                 dunits.data());
      for_each_active(t, [&](std::int64_t item, std::int64_t row) {
        cell_backward(run, row, (op_.projection > 0 ? dunits.data() : dstate) + item * h,
                      da.data() + row * width_, dh.data() + item * p, dc.data() + item * h);
        if (!gru_db.empty()) reset_gradient(run, row, da, gru_db);
      });
      multiply(n, p, width_, {db.data() + t * n * width_, width_},
               {get(at_.value[Rnn::kRecurrent], index * width_ * p), p}, dh.data(), true);
    }
    std::ranges::copy(dh, get(at_.gradient[Rnn::kHidden], index * n * p));
    if (lstm) std::ranges::copy(dc, get(at_.gradient[Rnn::kMemory], index * n * h));
    if (op_.projection > 0)
      projection_gradient(run, dstates, get(at_.gradient[Rnn::kProjection], index * p * h));
    const Values ones(rows_, 1);
    multiply(1, width_, rows_, {ones.data(), rows_}, {da.data(), width_},
             get(at_.gradient[Rnn::kInputBias], index * width_));
    multiply(1, width_, rows_, {ones.data(), rows_}, {db.data(), width_},
             get(at_.gradient[Rnn::kStateBias], index * width_));
    multiply(width_, p, rows_, {db.data(), width_, true}, {run.hidden.data(), p},
             get(at_.gradient[Rnn::kRecurrent], index * width_ * p));
    input_gradients(layer, index, da, below);
  }

  void projection_gradient(const Run& run, const Values& dstates, T* gradient) const {
    const std::int64_t h = op_.hidden;
    Values units = run.squashed;
    for (std::int64_t i = 0; i < rows_ * h; ++i)
      units.begin()[i] *= run.gates.begin()[i / h * width_ + 3 * h + i % h];
    multiply(op_.state(), h, rows_, {dstates.data(), op_.state(), true}, {units.data(), h},
             gradient);
  }

  void input_gradients(std::int64_t layer, std::int64_t index, const Values& da,
                       Values& below) const {
    const std::int64_t inputs = input_width(layer);
    if (const T* const weights = input_weights(at_.value, layer, index)) {
      multiply(width_, inputs, rows_, {da.data(), width_, true}, {input_of(layer), inputs},
               input_weights(at_.gradient, layer, index));
      return multiply(rows_, inputs, width_, {da.data(), width_}, {weights, inputs}, below.data(),
                      true);
    }
    for (std::int64_t i = 0; i < rows_ * width_; ++i)
      below.begin()[i / width_ * inputs + i % inputs] += da.begin()[i];
  }

  const Rnn& op_;
  Rnn::Slots at_;
  RnnRounding<T> rounding_;
  std::int64_t rows_;   // Steps times items.
  std::int64_t width_;  // Gates times units.
  Tensors tensors_;
  Dropout dropout_;
  std::vector<Run> runs_;
  std::vector<Values> outputs_;  // Of each layer, after dropout.
};

}  // namespace dnnbench
