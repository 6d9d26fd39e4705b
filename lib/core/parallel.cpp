#include "core/parallel.h"

#include <omp.h>

#include <algorithm>
#include <array>

#include "core/integer.h"

namespace dnnbench {

int thread_count() { return omp_get_max_threads(); }

void set_thread_count(int threads) { omp_set_num_threads(threads); }

void parallel_tasks(std::int64_t tasks, const std::function<void(std::int64_t, int)>& body) {
  if (tasks == 1) return body(0, 0);
#pragma omp parallel for schedule(guided) default(none) shared(tasks, body)
  for (std::int64_t task = 0; task < tasks; ++task) body(task, omp_get_thread_num());
}

void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  parallel_tasks(ceil_div(count, grain), [&](std::int64_t task, int) {
    body(task * grain, std::min(count, (task + 1) * grain));
  });
}

double barrier_microseconds() {
  std::array<double, 9> batches{};
  for (double& batch : batches) {
    constexpr int kBarriers = 32;
    const double start = omp_get_wtime();
#pragma omp parallel default(none)
    for (int i = 0; i < kBarriers; ++i) {
#pragma omp barrier
    }
    batch = (omp_get_wtime() - start) * 1e6 / kBarriers;
  }
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

std::int64_t balanced_piece(std::int64_t count, std::int64_t longest, std::int64_t jobs) {
  const std::int64_t multiple = ceil_div(thread_count(), jobs);
  const std::int64_t pieces =
      round_up(ceil_div(count, std::max<std::int64_t>(longest, 1)), multiple);
  return std::max<std::int64_t>(ceil_div(count, std::max<std::int64_t>(pieces, 1)), 1);
}

}  // namespace dnnbench
