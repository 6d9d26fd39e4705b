// Over each group of m elements, with n = (x - mean) inv_std and g the gradient before the
// activation:
//   inv_std = 1 / sqrt(sum of (x - mean)^2 / m + eps)      y = activation(scale n + bias + z)
//   dscale = sum of g n      dbias = sum of g
//   dx = inv_std (scale g - sum of scale g / m - n (sum of scale g n) / m)
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "ref/formulas.h"
#include "ref/post.h"

namespace dnnbench {
namespace {

using Reals = std::vector<double>;

struct Statistics {
  double mean = 0;
  double mean_slack = 0;
  double variance = 0;
  double variance_slack = 0;
  double inv_std = 0;
  double inv_relative = 0;
};

// The gradients of the parameters, as far as one task has summed them.
struct ParameterSums {
  std::vector<BoundedSum> scale;
  std::vector<BoundedSum> bias;
};

// Works through groups, each gathered into contiguous memory.
class Groups {
 public:
  Groups(const Norm& op, const Assignment& task, const std::vector<Memory>& inputs,
         const BoundedTensors& outputs)
      : op_(op),
        errors_(task.errors),
        at_(op.slots()),
        shape_(op.grouping()),
        members_(static_cast<std::size_t>(shape_.members())),
        count_(static_cast<double>(members_)),
        inputs_(inputs),
        outputs_(outputs) {
    for (Reals* buffer :
         {&normal_, &normal_slack_, &scale_, &bias_, &z_, &values_, &slack_, &gradient_})
      buffer->resize(members_);
    const std::size_t columns = op.is_batch() || op.pass != NormPass::backward ? 0 : members_;
    sums_ = {std::vector<BoundedSum>(columns), std::vector<BoundedSum>(columns)};
  }

  void run(std::int64_t group) {
    group_ = group;
    gather(at_.x, normal_);
    gather(at_.z, z_);
    parameter(at_.scale, scale_);
    parameter(at_.bias, bias_);
    const Statistics stats = statistics();
    normalise(stats);
    if (op_.pass == NormPass::backward) return backward(stats);
    if (op_.activation) carry_step(*op_.activation, {errors_}, nullptr, {values_, slack_});
    scatter(at_.y, values_, slack_);
    if (op_.pass == NormPass::train) save(stats);
  }

  ParameterSums take() { return std::move(sums_); }

 private:
  double of_group(std::size_t slot) const { return as<double>(inputs_[slot])[group_]; }
  std::int64_t start(std::int64_t outer) const {
    return (outer * shape_.groups + group_) * shape_.inner;
  }

  void gather(std::size_t slot, Reals& into) const {
    for (std::int64_t outer = 0; slot != kAbsent && outer < shape_.outer; ++outer)
      std::copy_n(as<double>(inputs_[slot]) + start(outer), shape_.inner,
                  into.data() + outer * shape_.inner);
  }

  void scatter(std::size_t slot, const Reals& values, const Reals& slack) const {
    for (std::int64_t outer = 0; slot != kAbsent && outer < shape_.outer; ++outer) {
      std::copy_n(values.data() + outer * shape_.inner, shape_.inner,
                  as<double>(outputs_[slot].values) + start(outer));
      std::copy_n(slack.data() + outer * shape_.inner, shape_.inner,
                  as<double>(outputs_[slot].slack) + start(outer));
    }
  }

  void parameter(std::size_t slot, Reals& into) const {
    if (slot == kAbsent) return;
    op_.is_batch() ? void(std::ranges::fill(into, of_group(slot)))
                   : void(std::copy_n(as<double>(inputs_[slot]), members_, into.begin()));
  }

  template <class Term>
  BoundedSum sum_of(Term term) const {
    double value = 0;
    double squares = 0;
    double errors = 0;
    double squared_errors = 0;
#pragma omp simd reduction(+ : value, squares, errors, squared_errors)
    for (std::size_t i = 0; i < members_; ++i) {
      [&](const std::pair<double, double>& one) {
        value += one.first;
        squares += one.first * one.first;
        errors += one.second;
        squared_errors += one.second * one.second;
      }(term(i));
    }
    return {value, squares, errors, squared_errors};
  }

  double slack_of(const BoundedSum& sum) const { return sum.slack(errors_, shape_.members()); }

  Statistics statistics() const {
    Statistics stats;
    if (op_.uses_running_statistics()) {
      stats = {of_group(at_.running_mean), 0, of_group(at_.running_var)};
    } else {
      if (op_.kind != NormKind::rms) {
        const BoundedSum sum = sum_of([&](std::size_t i) { return std::pair(normal_[i], 0.0); });
        stats = {sum.value / count_, slack_of(sum) / count_};
      }
      const BoundedSum squares = sum_of([&, mean = stats.mean](std::size_t i) {
        return std::pair((normal_[i] - mean) * (normal_[i] - mean), 0.0);
      });
      stats.variance = squares.value / count_;
      // A wrong mean adds its square, and Welford's running mean a random walk. Only 16-bit data
      // leaves room for the mean of squares less the squared mean.
      stats.variance_slack =
          slack_of(squares) / count_ +
          stats.mean_slack * (stats.mean_slack + 4 * std::sqrt(stats.variance / count_)) +
          (errors_.stored > 0 ? 2 * std::abs(stats.mean) * stats.mean_slack : 0);
    }
    const double shifted = stats.variance + op_.eps;
    stats.inv_std = 1 / std::sqrt(shifted);
    stats.inv_relative =
        std::sqrt(shifted / std::max(shifted - stats.variance_slack, op_.eps / 2)) - 1;
    stats.inv_relative =
        std::max(stats.inv_relative, std::min(stats.variance_slack / shifted / 2, 1.0)) +
        errors_.functions;
    return stats;
  }

  // Also leaves what enters the activation in values_ and slack_.
  void normalise(const Statistics stats) {
    const double few = 4 * errors_.compute;
    // Kernels fold the mean into the bias, which rounds it at its own size.
    const double shift =
        stats.inv_std * (stats.mean_slack + few * std::abs(stats.mean)) * (1 + stats.inv_relative);
    const double stored = errors_.stored;
    for (std::size_t i = 0; i < members_; ++i) {
      normal_[i] = (normal_[i] - stats.mean) * stats.inv_std;
      normal_slack_[i] = shift + std::abs(normal_[i]) * (stats.inv_relative + few);
    }
    // The normalised value may be stored short before it is scaled, but not where its sign decides
    // a gradient.
    const double rounding = op_.is_batch() ? 0 : stored;
    for (std::size_t i = 0; i < members_; ++i) {
      const double scaled = scale_[i] * normal_[i];
      values_[i] = scaled + bias_[i] + z_[i];
      slack_[i] = std::abs(scale_[i]) * normal_slack_[i] + rounding * std::abs(scaled) +
                  few * (std::abs(scaled) + std::abs(bias_[i]) + std::abs(z_[i]));
    }
  }

  void save(const Statistics& stats) const {
    if (at_.mean != kAbsent) outputs_[at_.mean].set(group_, stats.mean, stats.mean_slack);
    // It is saved in f32 even for 16-bit data, so a short root does not excuse it.
    const double excess = errors_.functions - std::min(errors_.functions, 16 * errors_.compute);
    outputs_[at_.inv_std].set(group_, stats.inv_std, stats.inv_std * (stats.inv_relative - excess));
    const auto update = [&](std::size_t from, std::size_t to, double value, double slack) {
      outputs_[to].set(group_, (1 - op_.momentum) * of_group(from) + op_.momentum * value,
                       op_.momentum * slack +
                           4 * errors_.compute * (std::abs(of_group(from)) + std::abs(value)));
    };
    if (!op_.is_batch()) return;
    const double unbiased = count_ / (count_ - 1);
    update(at_.running_mean, at_.new_running_mean, stats.mean, stats.mean_slack);
    update(at_.running_var, at_.new_running_var, stats.variance * unbiased,
           stats.variance_slack * unbiased);
  }

  void backward(const Statistics stats) {
    gather(at_.dy, gradient_);
    op_.activation ? carry_back(*op_.activation, errors_, values_.data(), {gradient_, slack_})
                   : void(std::ranges::fill(slack_, 0));
    scatter(at_.dz, gradient_, slack_);
    // Between an activation and the norm, the gradient may be stored.
    for (std::size_t i = 0; op_.activation && i < members_; ++i)
      slack_[i] += errors_.storing(gradient_[i]);
    const auto plain = [&](std::size_t i) { return std::pair(gradient_[i], slack_[i]); };
    const auto along_normal = [&](std::size_t i) {
      return std::pair(gradient_[i] * normal_[i], slack_[i] * std::abs(normal_[i]) +
                                                      std::abs(gradient_[i]) * normal_slack_[i]);
    };
    const auto add = [](BoundedSum& sum, std::pair<double, double> term) {
      sum.add(term.first, term.second);
    };
    for (std::size_t i = 0; i < sums_.scale.size(); ++i) {
      add(sums_.scale[i], along_normal(i));
      add(sums_.bias[i], plain(i));
      gradient_[i] *= scale_[i];
    }
    const BoundedSum total = sum_of(plain);
    const BoundedSum along = sum_of(along_normal);
    const double along_slack = slack_of(along) + stats.inv_relative * std::abs(along.value);
    if (op_.is_batch()) {
      outputs_[at_.dscale].set(group_, along.value, along_slack);
      outputs_[at_.dbias].set(group_, total.value, slack_of(total));
    }
    const double share = op_.kind == NormKind::rms ? 0 : 1 / count_;
    const double mean = total.value * share;
    const double mean_slack = slack_of(total) * share;
    const double slope = along.value / count_;
    const double slope_slack = along_slack / count_;
    const double gain = stats.inv_std * (op_.is_batch() ? scale_[0] : 1);
    const double relative = stats.inv_relative + 6 * errors_.compute;
    for (std::size_t i = 0; i < members_; ++i) {
      const double sizes = std::abs(gradient_[i]) + std::abs(mean) + std::abs(normal_[i] * slope);
      values_[i] = gain * (gradient_[i] - mean - normal_[i] * slope);
      slack_[i] = std::abs(gain) * (slack_[i] + mean_slack +
                                    (std::abs(normal_[i]) + normal_slack_[i]) * slope_slack +
                                    normal_slack_[i] * std::abs(slope) + relative * sizes);
    }
    scatter(at_.dx, values_, slack_);
  }

  const Norm& op_;
  Roundoffs errors_;
  Norm::Slots at_;
  Norm::Grouping shape_;
  std::size_t members_;
  double count_;
  const std::vector<Memory>& inputs_;
  const BoundedTensors& outputs_;
  std::int64_t group_ = 0;
  Reals normal_, normal_slack_, scale_, bias_, z_, values_, slack_, gradient_;
  ParameterSums sums_;
};

}  // namespace

BoundedTensors bounded_outputs(const Norm& op, const Assignment& task) {
  std::vector<Memory> inputs(task.specs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (task.specs[i].role == Role::input) inputs[i] = task.input(i);
  }
  BoundedTensors outputs = task.outputs();
  const std::int64_t groups = op.grouping().groups;
  const std::int64_t piece = balanced_piece(groups, groups);
  std::vector<ParameterSums> parts(static_cast<std::size_t>(ceil_div(groups, piece)));
  parallel_ranges(groups, piece, [&](std::int64_t begin, std::int64_t end) {
    Groups work(op, task, inputs, outputs);
    vectorized([&](auto) {
      for (std::int64_t group = begin; group < end; ++group) work.run(group);
    });
    parts.begin()[begin / piece] = work.take();
  });
  const Norm::Slots at = op.slots();
  for (const auto& [slot, sums] :
       {std::pair{at.dscale, &ParameterSums::scale}, {at.dbias, &ParameterSums::bias}}) {
    for (std::size_t i = 0; slot != kAbsent && i < parts.front().scale.size(); ++i) {
      BoundedSum sum;
      for (const ParameterSums& part : parts) sum.add((part.*sums)[i]);
      outputs[slot].set(static_cast<std::int64_t>(i), sum.value, sum.slack(task.errors, groups));
    }
  }
  return outputs;
}

}  // namespace dnnbench
