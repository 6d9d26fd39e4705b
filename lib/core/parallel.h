// Our own code, BLAS calls and oneDNN all run on one OpenMP pool, so that no idle pool
// spins against a busy one. Bodies must not throw.
#pragma once

#include <cstdint>
#include <functional>

namespace dnnbench {

int thread_count();
void set_thread_count(int threads);

// Runs body(task, thread) for each task in [0, tasks), with thread < thread_count().
void parallel_tasks(std::int64_t tasks, const std::function<void(std::int64_t, int)>& body);

// Runs body(begin, end) over pieces of [0, count) that are `grain` long.
void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& body);

// How long all threads take to meet, which grows when they are far apart or lack a core.
double barrier_microseconds();

// A piece length of at most `longest` that cuts `count` evenly, and into enough pieces to
// occupy every thread when `jobs` such cuts run together.
std::int64_t balanced_piece(std::int64_t count, std::int64_t longest, std::int64_t jobs = 1);

}  // namespace dnnbench
