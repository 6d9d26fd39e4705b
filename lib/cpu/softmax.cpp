#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/families.h"
#include "cpu/rows.h"

namespace dnnbench::cpu {
namespace {

// `result` holds the row's log-probabilities.
template <class T>
void finish_row(const Softmax& op, const T* __restrict dy, T* __restrict result) {
  const std::int64_t count = op.columns;
  for (std::int64_t i = 0; (op.backward || !op.log) && i < count; ++i)
    result[i] = std::exp(result[i]);
  if (!op.backward) return;
  if (op.log) {
    const T total = sum_over<T>(count, [&](std::int64_t i) { return dy[i]; });
    for (std::int64_t i = 0; i < count; ++i) result[i] = dy[i] - result[i] * total;
  } else {
    const T along = sum_over<T>(count, [&](std::int64_t i) { return dy[i] * result[i]; });
    for (std::int64_t i = 0; i < count; ++i) result[i] *= dy[i] - along;
  }
}

}  // namespace

Kernel plain_kernel(const Softmax& op) {
  return typed_kernel(op, [&op]<class T>(T, auto tensor) {
    parallel_ranges(op.rows, ceil_div(1 << 14, op.columns),
                    [&](std::int64_t begin, std::int64_t end) {
                      vectorized([&](auto) {
                        for (std::int64_t first = begin * op.columns; first < end * op.columns;
                             first += op.columns) {
                          T* const result = tensor(op.backward ? kDx : kY) + first;
                          log_softmax(tensor(kX) + first, op.columns, result);
                          finish_row(op, op.backward ? tensor(kDy) + first : nullptr, result);
                        }
                      });
                    });
  });
}

}  // namespace dnnbench::cpu
