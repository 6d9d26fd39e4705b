// A simulated accelerator whose algorithms are fast, slow or broken.
#include <map>

#include "simulated_device.h"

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
  float* const y = run_pointwise(*static_cast<PointwiseRunner*>(opaque), tensors);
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
