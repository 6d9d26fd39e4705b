// An accelerator with a scripted clock. Its addresses fault on the host, which shows that dnnbench
// reaches the memory only through the plugin.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "pointwise_plugin.h"

inline double clock_us = 0;

// Converts either way between a device address and the memory behind it.
inline float* other_side(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<float*>(reinterpret_cast<std::uintptr_t>(address) ^ (1ULL << 62));
}

inline dnnbench_status copy(void* target, const void* source, std::int64_t bytes) {
  // A file that a test leaves for it makes it crash once, outside any algorithm's step.
  if (clock_us > 0 && std::remove("crash-once") == 0) std::abort();
  std::memcpy(target, source, static_cast<std::size_t>(bytes));
  return DNNBENCH_OK;
}

inline constexpr dnnbench_device kDevice{
    .name = "Simulator",
    .driver = "1.0",
    .free_bytes = 1 << 30,
    .allocate =
        [](std::int64_t bytes, void** address) {
          *address = other_side(
              std::aligned_alloc(256, static_cast<std::size_t>(bytes + 255) / 256 * 256));
          return DNNBENCH_OK;
        },
    .release = [](void* address) { std::free(other_side(address)); },
    .upload = [](void* target, const void* source,
                 std::int64_t bytes) { return copy(other_side(target), source, bytes); },
    .download = [](void* target, const void* source,
                   std::int64_t bytes) { return copy(target, other_side(source), bytes); },
    .synchronize = [] { return DNNBENCH_OK; },
    .start_timer =
        [] {
          clock_us = 0;
          return DNNBENCH_OK;
        },
    .stop_timer =
        [](double* elapsed) {
          *elapsed = clock_us;
          return DNNBENCH_OK;
        }};

// Returns the output.
inline float* run_pointwise(const PointwiseRunner& runner, void* const* tensors) {
  float* const y = other_side(tensors[2]);
  for (std::int64_t i = 0; i < runner.width; ++i) {
    y[i] = 0;
    for (std::int64_t c = 0; c < runner.channels; ++c)
      y[i] += other_side(tensors[0])[c * runner.width + i] * other_side(tensors[1])[c];
  }
  return y;
}
