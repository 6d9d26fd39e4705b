// The labels with a blank around each are the states of a path, which at each step stays, moves on,
// or skips a blank between two different labels. With p = softmax(x):
//   loss = -log(sum over paths of the product of p)
//   dx[t, c] = p[t, c] - (the share of that sum whose paths show class c at step t)
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "ref/formulas.h"
#include "ref/softmax.h"

namespace dnnbench {
namespace {

// An impossible path has this logarithm, since infinities would need branches.
constexpr double kNever = -1e300;

// Beyond this distance a term is lost anyway, and the vector routines slow down.
constexpr double kFaintest = -700;

[[gnu::always_inline]] inline double log_sum(double a, double b, double c = kNever) {
  const double larger = a > b ? a : b;
  const double largest = larger > c ? larger : c;
  const auto share = [largest, least = largest + kFaintest](double x) {
    return std::exp((x > least ? x : least) - largest);
  };
  return largest + std::log(share(a) + share(b) + share(c));
}

// [step, state]: the log-probability of the paths up to and including that state at that step.
template <class LogP>
std::vector<double> path_prefixes(const Dims& states, std::int64_t steps, LogP log_p) {
  const std::size_t count = states.size();
  std::vector<double> table;
  table.reserve(static_cast<std::size_t>(steps) * count);
  std::vector<double> skips(count, kNever);
  for (std::size_t s = 2; s < count; ++s) skips[s] = states[s] != states[s - 2] ? 0 : kNever;
  // Two impossible states precede the first, where all paths begin.
  std::vector<double> earlier(count + 2, kNever);
  earlier[2] = 0;
  for (std::int64_t t = 0; t < steps; ++t) {
    table.resize(table.size() + count);
    double* const now = &table[table.size() - count];
    vectorized([now, count, before = earlier.data(), skip = skips.data()](auto) {
#pragma omp simd
      for (std::size_t s = 0; s < count; ++s)
        now[s] = log_sum(before[s + 2], before[s + 1], before[s] + skip[s]);
    });
    for (std::size_t s = 0; s < count; ++s) earlier[s + 2] = now[s] += log_p(t, states[s]);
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
  const double loss = -log_sum(prefixes.back(), count > 1 ? prefixes.end()[-2] : kNever);
  // Each step rounds logarithms that are at most the loss, and their errors walk at random.
  const double walk = std::sqrt(static_cast<double>(steps)) + 1;
  const double loss_slack =
      walk * (3 * task.errors.compute * loss + softmax_slack + task.errors.functions +
              task.errors.stored *
                  std::min(2.0, 4 * std::sqrt(std::abs(loss) / static_cast<double>(steps)))) +
      (task.errors.alike ? static_cast<double>(steps) * task.errors.compute * loss : 0);
  const bool possible = loss < -kNever / 2;
  outputs[Ctc::kLoss].set(item, possible ? loss : 0, possible ? loss_slack : kAnything);
  std::vector<double> shares(static_cast<std::size_t>(op.classes));
  for (std::int64_t t = 0; t < steps; ++t) {
    double* const values = row(dx.values, t);
    double* const slack = row(dx.slack, t);
    std::ranges::fill(shares, 0);
    for (std::int64_t s = 0; possible && s < count; ++s) {
      const std::int64_t c = states.begin()[s];
      const double log_share =
          prefixes.begin()[t * count + s] + suffixes.rbegin()[t * count + s] - values[c] + loss;
      if (log_share > kFaintest) shares.begin()[c] += std::exp(log_share);
    }
    vectorized([=, share = shares.data(), classes = op.classes, stored = task.errors.stored](auto) {
#pragma omp simd
      for (std::int64_t c = 0; c < classes; ++c) {
        const double p = std::exp(values[c]);
        // By the chain rule, p comes multiplied by the sum of the shares, with its error.
        slack[c] = p * (slack[c] + stored) + (p + share[c]) * 2 * loss_slack;
        values[c] = p - share[c];
      }
    });
    if (possible) continue;
    std::fill_n(values, op.classes, 0);
    std::fill_n(slack, op.classes, 0);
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
