// The labels with a blank around each are the states of a path, which at each step stays, moves on,
// or skips a blank between two different labels. With p = softmax(x):
//   loss = -log(sum over paths of the product of p)
//   dx[t, c] = p[t, c] - (the share of that sum whose paths show class c at step t)
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "ref/formulas.h"
#include "ref/softmax.h"

namespace dnnbench {
namespace {

double log_sum(double a, double b, double c = -HUGE_VAL) {
  const double largest = std::max({a, b, c});
  return largest == -HUGE_VAL ? largest
                              : largest + std::log(std::exp(a - largest) + std::exp(b - largest) +
                                                   std::exp(c - largest));
}

// [step, state]: the log-probability of the paths up to and including that state at that step.
template <class LogP>
std::vector<double> path_prefixes(const Dims& states, std::int64_t steps, LogP log_p) {
  const std::int64_t count = std::ssize(states);
  std::vector<double> table(static_cast<std::size_t>(steps * count));
  for (std::int64_t t = 0; t < steps; ++t) {
    const auto earlier = [&](std::int64_t s) {
      return s < 0 ? -HUGE_VAL : table.begin()[(t - 1) * count + s];
    };
    for (std::int64_t s = 0; s < count; ++s) {
      const bool may_skip = s >= 2 && states.begin()[s] != states.begin()[s - 2];
      const double start = s < 2 ? 0 : -HUGE_VAL;
      const double before =
          t == 0 ? start : log_sum(earlier(s), earlier(s - 1), earlier(may_skip ? s - 2 : -1));
      table.begin()[t * count + s] = before + log_p(t, states.begin()[s]);
    }
  }
  return table;
}

void run_item(const Ctc& op, const Assignment& task, const double* x, std::int64_t item,
              const BoundedTensors& outputs) {
  const std::int64_t steps = op.lengths(item).steps;
  Dims states{0};
  for (std::int64_t i = 0; i < op.lengths(item).labels; ++i)
    states.insert(
        states.end(),
        {static_cast<std::int64_t>(task.inputs[Ctc::kLabels].at(item * op.labels + i)), 0});
  const std::int64_t count = std::ssize(states);
  const auto row = [&](const Memory& tensor, std::int64_t t) {
    return as<double>(tensor) + (t * op.batch + item) * op.classes;
  };
  const BoundedTensor& dx = outputs[Ctc::kGradient];
  double softmax_slack = 0;
  for (std::int64_t t = 0; t < steps; ++t) {
    vectorized([&](auto) {
      log_softmax_row(task.errors, op.classes, x + (t * op.batch + item) * op.classes,
                      row(dx.values, t), row(dx.slack, t));
    });
    softmax_slack = std::max(softmax_slack, row(dx.slack, t)[0]);
  }
  const std::vector<double> prefixes = path_prefixes(
      states, steps, [&](std::int64_t t, std::int64_t c) { return row(dx.values, t)[c]; });
  // A suffix is a prefix of the reversed problem.
  const std::vector<double> suffixes = path_prefixes(
      {states.rbegin(), states.rend()}, steps,
      [&](std::int64_t t, std::int64_t c) { return row(dx.values, steps - 1 - t)[c]; });
  const double loss = -log_sum(prefixes.back(), count > 1 ? prefixes.end()[-2] : -HUGE_VAL);
  // Each step rounds logarithms that are at most the loss, and their errors walk at random.
  const double walk = std::sqrt(static_cast<double>(steps)) + 1;
  const double loss_slack =
      walk * (3 * task.errors.compute * loss + softmax_slack + task.errors.functions +
              task.errors.stored *
                  std::min(2.0, 4 * std::sqrt(std::abs(loss) / static_cast<double>(steps)))) +
      (task.errors.alike ? static_cast<double>(steps) * task.errors.compute * loss : 0);
  const bool possible = loss < HUGE_VAL;
  outputs[Ctc::kLoss].set(item, possible ? loss : 0, possible ? loss_slack : kAnything);
  std::vector<double> shares(static_cast<std::size_t>(op.classes));
  for (std::int64_t t = 0; t < steps; ++t) {
    double* const values = row(dx.values, t);
    double* const slack = row(dx.slack, t);
    std::ranges::fill(shares, 0);
    for (std::int64_t s = 0; possible && s < count; ++s) {
      const std::int64_t c = states.begin()[s];
      shares.begin()[c] += std::exp(prefixes.begin()[t * count + s] +
                                    suffixes.rbegin()[t * count + s] - values[c] + loss);
    }
    for (std::int64_t c = 0; c < op.classes; ++c) {
      const double p = possible ? std::exp(values[c]) : 0;
      // By the chain rule, p comes multiplied by the sum of the shares, with its error.
      slack[c] =
          possible ? p * (slack[c] + task.errors.stored) + (p + shares.begin()[c]) * 2 * loss_slack
                   : 0;
      values[c] = p - shares.begin()[c];
    }
  }
}

}  // namespace

BoundedTensors bounded_outputs(const Ctc& op, const Assignment& task) {
  const Memory x = task.input(Ctc::kLogits);
  BoundedTensors outputs = task.outputs(0);
  parallel_tasks(op.batch,
                 [&](std::int64_t item, int) { run_item(op, task, as<double>(x), item, outputs); });
  return outputs;
}

}  // namespace dnnbench
