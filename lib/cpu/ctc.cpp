// The forward-backward algorithm in log space, with one row of backward variables at a time.
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/families.h"
#include "cpu/rows.h"

namespace dnnbench::cpu {
namespace {

template <class T>
class Alignment {
 public:
  Alignment(const std::int32_t* labels, Ctc::Lengths lengths)
      : labels_(labels), steps_(lengths.steps), states_(2 * lengths.labels + 1) {}

  // Each step's row is `pitch` after the last. They hold log-probabilities, and get the gradient.
  T run(T* rows, std::int64_t pitch, std::int64_t classes) const {
    std::vector<T> forward(static_cast<std::size_t>(steps_ * states_), kNever);
    for (std::int64_t s = 0; s < std::min<std::int64_t>(states_, 2); ++s)
      forward.begin()[s] = rows[class_of(s)];
    for (std::int64_t t = 1; t < steps_; ++t)
      advance(forward.data() + (t - 1) * states_, rows + t * pitch, -1,
              forward.data() + t * states_);
    const T loss = -add(forward.back(), states_ > 1 ? forward.end()[-2] : kNever);
    std::vector<T> later(static_cast<std::size_t>(states_));
    std::vector<T> backward(later.size(), kNever);
    for (std::int64_t t = steps_ - 1; t >= 0; --t) {
      T* const row = rows + t * pitch;
      for (std::int64_t s = std::max<std::int64_t>(states_ - 2, 0); t == steps_ - 1 && s < states_;
           ++s)
        backward.begin()[s] = row[class_of(s)];
      if (t < steps_ - 1) advance(later.data(), row, 1, backward.data());
      for (std::int64_t s = 0; s < states_; ++s)
        later.begin()[s] = std::exp(forward.begin()[t * states_ + s] + backward.begin()[s] -
                                    row[class_of(s)] + loss);
      for (std::int64_t c = 0; c < classes; ++c) row[c] = std::isinf(loss) ? 0 : std::exp(row[c]);
      for (std::int64_t s = 0; !std::isinf(loss) && s < states_; ++s)
        row[class_of(s)] -= later.begin()[s];
      std::swap(later, backward);
    }
    return loss;
  }

 private:
  static constexpr T kNever = -std::numeric_limits<T>::infinity();

  static T add(T a, T b) {
    return std::min(a, b) == kNever ? std::max(a, b)
                                    : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
  std::int64_t class_of(std::int64_t state) const {
    return state % 2 == 0 ? 0 : labels_[state / 2];
  }

  // Each state draws on itself and on its neighbours toward `side`.
  void advance(const T* from, const T* logs, std::int64_t side, T* to) const {
    const auto exists = [&](std::int64_t state) { return state >= 0 && state < states_; };
    for (std::int64_t s = 0; s < states_; ++s) {
      T sum = exists(s + side) ? add(from[s], from[s + side]) : from[s];
      if (exists(s + 2 * side) && class_of(s + 2 * side) != class_of(s))
        sum = add(sum, from[s + 2 * side]);
      to[s] = sum + logs[class_of(s)];
    }
  }

  const std::int32_t* labels_;
  std::int64_t steps_;
  std::int64_t states_;
};

}  // namespace

Kernel plain_kernel(const Ctc& op) {
  return typed_kernel(op, [&op]<class T>(T, auto tensor) {
    const std::int64_t pitch = op.batch * op.classes;
    parallel_tasks(op.batch, [&](std::int64_t item, int) {
      T* const rows = tensor(Ctc::kGradient) + item * op.classes;
      vectorized([&](auto) {
        for (std::int64_t t = 0; t < op.steps; ++t) {
          t < op.lengths(item).steps
              ? log_softmax(tensor(Ctc::kLogits) + item * op.classes + t * pitch, op.classes,
                            rows + t * pitch)
              : void(std::fill_n(rows + t * pitch, op.classes, T{0}));
        }
      });
      const auto* const labels = reinterpret_cast<const std::int32_t*>(tensor(Ctc::kLabels));
      tensor(Ctc::kLoss)[item] =
          Alignment<T>(labels + item * op.labels, op.lengths(item)).run(rows, pitch, op.classes);
    });
  });
}

}  // namespace dnnbench::cpu
