//   p = exp(x - log(sum of exp(x)))      y = p, or log(p)
//   dx = p (dy - sum of dy p), or dy - p (sum of dy)
#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "ref/formulas.h"
#include "ref/softmax.h"

namespace dnnbench {
namespace {

// `p` and `slack` come as log_softmax_row() leaves them, and become the gradient.
void backward_row(const Softmax& op, const Roundoffs& errors, const double* __restrict dy,
                  double* __restrict p, double* __restrict slack) {
  // The forward output is saved, and so rounded.
  for (std::int64_t i = 0; i < op.columns; ++i) {
    const double relative =
        slack[i] + errors.functions +
        (op.log ? (errors.stored + errors.compute) * std::abs(p[i]) : errors.stored);
    p[i] = std::exp(p[i]);
    slack[i] = p[i] * std::expm1(relative < 50 ? relative : 50) + (op.log ? 0 : errors.storing(0));
  }
  BoundedSum sum;
  for (std::int64_t i = 0; i < op.columns; ++i)
    op.log ? sum.add(dy[i]) : sum.add(dy[i] * p[i], std::abs(dy[i]) * slack[i]);
  const double total = sum.value;
  const double sum_slack =
      sum.slack(errors, op.columns) + (op.log ? 0 : 2 * errors.stored * std::abs(total));
  const double few = 3 * errors.compute;
  for (std::int64_t i = 0; i < op.columns; ++i) {
    const double own = op.log ? few * std::abs(dy[i]) : (slack[i] + few * p[i]) * std::abs(dy[i]);
    slack[i] = own + (slack[i] + few * p[i]) * std::abs(total) + (p[i] + slack[i]) * sum_slack;
    p[i] = (op.log ? dy[i] : p[i] * dy[i]) - p[i] * total;
  }
}

}  // namespace

void log_softmax_row(const Roundoffs& errors, std::int64_t count, const double* __restrict x,
                     double* __restrict logs, double* __restrict slack) {
  double largest = x[0];
#pragma omp simd reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
  double total = 0;
  double mean_size = 0;
#pragma omp simd reduction(+ : total, mean_size)
  for (std::int64_t i = 0; i < count; ++i) {
    const double weight = std::exp(x[i] - largest);
    total += weight;
    mean_size += weight * std::abs(x[i]);
  }
  // Kernels scale x and the maximum by log2(e) before they subtract, and may add up both
  // logarithms.
  // A logarithm from a table errs by up to 60 roundoffs near 1.
  const double log_total = std::log(total);
  const double shared =
      errors.compute * (4 * std::abs(largest) + 2 * mean_size / total + 2 * log_total) +
      errors.functions * (5 + log_total) + kSigmas * errors.sum(count);
  for (std::int64_t i = 0; i < count; ++i) {
    logs[i] = x[i] - largest - log_total;
    slack[i] = shared + 2 * errors.compute * std::abs(x[i]);
  }
}

BoundedTensors bounded_outputs(const Softmax& op, const Assignment& task) {
  const Memory x = task.input(kX);
  const Memory dy = task.input(op.backward ? std::size_t{kDy} : kAbsent);
  BoundedTensors outputs = task.outputs();
  parallel_ranges(
      op.rows, ceil_div(1 << 14, op.columns), [&](std::int64_t begin, std::int64_t end) {
        vectorized([&](auto) {
          for (std::int64_t first = begin * op.columns; first < end * op.columns;
               first += op.columns) {
            double* __restrict const values = as<double>(outputs.back().values) + first;
            double* __restrict const slack = as<double>(outputs.back().slack) + first;
            log_softmax_row(task.errors, op.columns, as<double>(x) + first, values, slack);
            if (op.backward) backward_row(op, task.errors, as<double>(dy) + first, values, slack);
            // A kernel may keep the exponentials in the output until it has their sum.
            const double stored = task.errors.stored;
            for (std::int64_t i = 0, count = op.backward || op.log ? 0 : op.columns; i < count;
                 ++i) {
              values[i] = std::exp(values[i]);
              slack[i] = values[i] * (slack[i] + stored);
            }
          }
        });
      });
  return outputs;
}

}  // namespace dnnbench
