// Batch, layer and RMS norm, with the variance from a second pass.
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/families.h"
#include "cpu/rows.h"
#include "ops/post_math.h"

namespace dnnbench::cpu {
namespace {

template <class T, class Tensor>
class NormGroups {
 public:
  // Layer and RMS norm add their share of dscale, and then of dbias, to `parameter_sums`.
  NormGroups(const Norm& op, const Norm::Slots& at, Tensor tensor, T* parameter_sums)
      : op_(op),
        at_(at),
        shape_(op.grouping()),
        count_(static_cast<T>(shape_.members())),
        tensor_(tensor),
        parameter_sums_(parameter_sums),
        scales_(static_cast<std::size_t>(shape_.inner)),
        biases_(scales_) {}

  void run(std::int64_t group) {
    group_ = group;
    for (const auto& [slot, values] : {std::pair{at_.scale, &scales_}, {at_.bias, &biases_}}) {
      if (slot != kAbsent)
        op_.is_batch() ? void(std::ranges::fill(*values, tensor_(slot)[group]))
                       : void(std::copy_n(tensor_(slot), shape_.inner, values->begin()));
    }
    const T variance = find_statistics();
    if (op_.pass == NormPass::backward) return backward();
    for_each_run([&](std::int64_t first) {
      T* const y = tensor_(at_.y) + first;
      affine(first, y);
      if (op_.activation)
        with_function<T>(*op_.activation, [&](auto function) {
          std::transform(y, y + shape_.inner, y, [=](T x) { return function(x, 0); });
        });
    });
    if (op_.pass == NormPass::train) save(variance);
  }

 private:
  template <class Visit>
  void for_each_run(Visit visit) const {
    for (std::int64_t outer = 0; outer < shape_.outer; ++outer)
      visit((outer * shape_.groups + group_) * shape_.inner);
  }

  // `term` takes an offset into the tensors.
  template <class Term>
  T total(Term term) const {
    T sum = 0;
    for_each_run([&](std::int64_t first) {
      sum += sum_over<T>(shape_.inner, [&](std::int64_t i) { return term(first + i); });
    });
    return sum;
  }

  T find_statistics() {
    const T* const x = tensor_(at_.x);
    const bool given = op_.uses_running_statistics();
    mean_ = given ? tensor_(at_.running_mean)[group_] : 0;
    if (!given && op_.kind != NormKind::rms)
      mean_ = total([=](std::int64_t at) { return x[at]; }) / count_;
    const T variance =
        given ? tensor_(at_.running_var)[group_] : total([=, mean = mean_](std::int64_t at) {
                                                     return (x[at] - mean) * (x[at] - mean);
                                                   }) / count_;
    inv_std_ = 1 / std::sqrt(variance + static_cast<T>(op_.eps));
    return variance;
  }

  void affine(std::int64_t first, T* __restrict result) const {
    const T* const x = tensor_(at_.x) + first;
    const T* const scales = scales_.data();
    const T* const biases = biases_.data();
    for (std::int64_t i = 0; i < shape_.inner; ++i)
      result[i] = (x[i] - mean_) * inv_std_ * scales[i] + biases[i];
    if (at_.z != kAbsent)
      std::transform(result, result + shape_.inner, tensor_(at_.z) + first, result, std::plus{});
  }

  void save(T variance) const {
    if (at_.mean != kAbsent) tensor_(at_.mean)[group_] = mean_;
    tensor_(at_.inv_std)[group_] = inv_std_;
    if (!op_.is_batch()) return;
    const auto momentum = static_cast<T>(op_.momentum);
    tensor_(at_.new_running_mean)[group_] =
        std::lerp(tensor_(at_.running_mean)[group_], mean_, momentum);
    tensor_(at_.new_running_var)[group_] =
        std::lerp(tensor_(at_.running_var)[group_], variance * count_ / (count_ - 1), momentum);
  }

  // Leaves the gradient before the activation in dx.
  void undo_steps(std::int64_t first) const {
    const T* const dy = tensor_(at_.dy) + first;
    T* const g = tensor_(at_.dx) + first;
    if (op_.activation) {
      affine(first, g);
      with_derivative<T>(*op_.activation, [&](auto slope) {
        std::transform(g, g + shape_.inner, dy, g, [=](T x, T above) { return above * slope(x); });
      });
    } else {
      std::copy_n(dy, shape_.inner, g);
    }
    if (at_.dz != kAbsent) std::copy_n(g, shape_.inner, tensor_(at_.dz) + first);
  }

  void backward() const {
    for_each_run([&](std::int64_t first) { undo_steps(first); });
    T* const g = tensor_(at_.dx);
    const auto normal = [x = tensor_(at_.x), mean = mean_, inv_std = inv_std_](std::int64_t at) {
      return (x[at] - mean) * inv_std;
    };
    for (std::int64_t i = 0, first = group_ * shape_.inner; !op_.is_batch() && i < shape_.inner;
         ++i) {
      parameter_sums_[i] += g[first + i] * normal(first + i);
      parameter_sums_[shape_.inner + i] += g[first + i];
      g[first + i] *= scales_.begin()[i];
    }
    const T sum = total([=](std::int64_t at) { return g[at]; });
    const T along = total([=](std::int64_t at) { return g[at] * normal(at); });
    if (op_.is_batch()) {
      tensor_(at_.dscale)[group_] = along;
      tensor_(at_.dbias)[group_] = sum;
    }
    const T gain = inv_std_ * (op_.is_batch() ? scales_.front() : 1);
    const T mean = op_.kind == NormKind::rms ? 0 : sum / count_;
    const T slope = along / count_;
    for_each_run([&](std::int64_t first) {
      for (std::int64_t at = first, end = first + shape_.inner; at < end; ++at)
        g[at] = gain * (g[at] - mean - normal(at) * slope);
    });
  }

  const Norm& op_;
  const Norm::Slots& at_;
  Norm::Grouping shape_;
  T count_;
  Tensor tensor_;
  T* parameter_sums_;
  std::vector<T> scales_, biases_;
  std::int64_t group_ = 0;
  T mean_ = 0;
  T inv_std_ = 0;
};

}  // namespace

Kernel plain_kernel(const Norm& op) {
  return typed_kernel(op, [&op, at = op.slots()]<class T>(T, auto tensor) {
    const Norm::Grouping shape = op.grouping();
    const std::int64_t piece = balanced_piece(shape.groups, shape.groups);
    const std::int64_t columns = op.is_batch() || op.pass != NormPass::backward ? 0 : shape.inner;
    std::vector<T> parts(static_cast<std::size_t>(ceil_div(shape.groups, piece) * 2 * columns));
    parallel_ranges(shape.groups, piece, [&](std::int64_t begin, std::int64_t end) {
      NormGroups<T, decltype(tensor)> groups(op, at, tensor,
                                             parts.data() + begin / piece * 2 * columns);
      vectorized([&](auto) {
        for (std::int64_t group = begin; group < end; ++group) groups.run(group);
      });
    });
    for (std::int64_t i = 2 * columns; i < std::ssize(parts); ++i)
      parts.begin()[i % (2 * columns)] += parts.begin()[i];
    std::copy_n(parts.data(), columns, tensor(at.dscale));
    if (at.dbias != kAbsent) std::copy_n(parts.data() + columns, columns, tensor(at.dbias));
  });
}

}  // namespace dnnbench::cpu
