// A simulated accelerator with a scripted clock. Its addresses fault on the host, which shows
// that dnnbench reaches the memory only through the plugin.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "pointwise_plugin.h"

#ifndef PLUGIN_VERSION_SKEW
#define PLUGIN_VERSION_SKEW 0
#endif

namespace {

const std::map<std::string, double>& microseconds() {
  static const std::map<std::string, double> table{{"usual", 30}, {"fast", 10},   {"twin", 10.05},
                                                   {"lean", 20},  {"overrun", 1}, {"lost", 1},
                                                   {"failing", 1}};
  return table;
}

double clock_us = 0;

// Converts either way between a device address and the memory behind it.
float* other_side(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<float*>(reinterpret_cast<std::uintptr_t>(address) ^ (1ULL << 62));
}

dnnbench_status copy(void* target, const void* source, std::int64_t bytes) {
  // A file that a test leaves for it makes it crash once, outside any algorithm's step.
  if (clock_us > 0 && std::remove("crash-once") == 0) std::abort();
  std::memcpy(target, source, static_cast<std::size_t>(bytes));
  return DNNBENCH_OK;
}

constexpr dnnbench_device kDevice{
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

dnnbench_status offer(const dnnbench_problem* problem, void* list,
                      void (*add)(void*, const dnnbench_algorithm*)) {
  std::puts("noise on standard output");
  if (problem->tensors[0].shape[2] == 13) std::abort();
  for (const char* name : {"usual", "fast", "twin", "lean", "overrun", "lost", "failing"}) {
    const dnnbench_algorithm algorithm{
        .name = name, .flags = name[0] == 't' ? 0U : unsigned{DNNBENCH_DETERMINISTIC}};
    add(list, &algorithm);
  }
  const dnnbench_algorithm loose{.name = "loose", .flags = DNNBENCH_TF32_INPUTS};
  add(list, &loose);
  return DNNBENCH_OK;
}

dnnbench_status launch(void* opaque, void* const* tensors, void*) {
  const auto& [name, channels, width] = *static_cast<PointwiseRunner*>(opaque);
  if (name == "lost") return DNNBENCH_DEVICE_LOST;
  if (name == "failing") return DNNBENCH_FAILED;
  float* const y = other_side(tensors[2]);
  for (std::int64_t i = 0; i < width; ++i) {
    y[i] = 0;
    for (std::int64_t c = 0; c < channels; ++c)
      y[i] += other_side(tensors[0])[c * width + i] * other_side(tensors[1])[c];
  }
  if (name == "overrun") y[width] = 0;
  clock_us += microseconds().at(name);
  return DNNBENCH_OK;
}

}  // namespace

const dnnbench_plugin* dnnbench_get_plugin() {
  static constexpr dnnbench_plugin kPlugin{.version = DNNBENCH_PLUGIN_VERSION + PLUGIN_VERSION_SKEW,
                                           .name = "sim",
                                           .library_version = "2.5",
                                           .open =
                                               [](std::int32_t, const dnnbench_device** device) {
                                                 *device = &kDevice;
                                                 return DNNBENCH_OK;
                                               },
                                           .offer = offer,
                                           .create = create_pointwise,
                                           .launch = launch,
                                           .destroy = destroy_pointwise,
                                           .last_error = [] { return "the simulator says no"; }};
  return &kPlugin;
}
