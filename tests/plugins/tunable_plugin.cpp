// A device whose clock reports a made-up time for each choice of knobs, with a known optimum:
// tiled_tile=96_unroll=3_stages=6 among 32,768. Stages of 7 are faster still, and wrong. A tile
// of 256 is declined, and with PLUGIN_CRASHES set an unroll of 4 crashes. Other variables
// slow it down, log the widths that it is offered, and hang it at one.
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "pointwise_plugin.h"

namespace {

double elapsed_us = 0;

double knob(const std::string& name, const std::string& key, double usual) {
  const std::size_t at = name.find("_" + key + "=");
  return at == std::string::npos ? usual : std::stod(name.substr(at + key.size() + 2));
}

double variable(const char* name, double usual) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::stod(value) : usual;
}

dnnbench_status copy(void* target, const void* source, std::int64_t bytes) {
  std::memcpy(target, source, static_cast<std::size_t>(bytes));
  return DNNBENCH_OK;
}

dnnbench_status allocate(std::int64_t bytes, void** address) {
  *address = std::aligned_alloc(256, static_cast<std::size_t>(bytes + 255) / 256 * 256);
  return DNNBENCH_OK;
}

dnnbench_status nothing() { return DNNBENCH_OK; }

dnnbench_status stop_timer(double* microseconds) {
  *microseconds = elapsed_us * variable("PLUGIN_SLOWDOWN", PLUGIN_SLOWDOWN);
  return DNNBENCH_OK;
}

dnnbench_status open(std::int32_t index, const dnnbench_device** device) {
  static const dnnbench_device made_up{index == 0 ? "Tunable 0" : "Tunable 1",
                                       "",
                                       std::int64_t{1} << 30,
                                       allocate,
                                       std::free,
                                       copy,
                                       copy,
                                       nothing,
                                       nothing,
                                       stop_timer};
  *device = &made_up;
  return DNNBENCH_OK;
}

dnnbench_status offer(const dnnbench_problem* problem, void* list,
                      void (*add)(void*, const dnnbench_algorithm*)) {
  if (std::string(problem->family) != "conv") return DNNBENCH_OK;
  const std::int64_t width = problem->tensors[0].shape[2];
  if (const char* log = std::getenv("PLUGIN_LOG"))
    std::ofstream(log, std::ios::app) << width << '\n';
  if (variable("PLUGIN_HANGS_AT", 0) == static_cast<double>(width)) pause();
  for (const char* name : {"plain", "tiled"}) {
    const dnnbench_algorithm algorithm{name, DNNBENCH_DETERMINISTIC};
    add(list, &algorithm);
  }
  return DNNBENCH_OK;
}

dnnbench_status create(const dnnbench_problem* problem, const char* name, void** runner,
                       std::int64_t* workspace_bytes) {
  return knob(name, "tile", 0) == 256 ? DNNBENCH_UNSUPPORTED
                                      : create_pointwise(problem, name, runner, workspace_bytes);
}

dnnbench_status launch(void* runner, void* const* tensors, void*) {
  const auto& [name, channels, width] = *static_cast<const PointwiseRunner*>(runner);
  const double unroll = knob(name, "unroll", 1);
  const double stages = knob(name, "stages", 1);
  if (unroll == 4 && std::getenv("PLUGIN_CRASHES") != nullptr) std::abort();
  elapsed_us = 100 + std::abs(knob(name, "tile", 8) - 96) + 10 * std::abs(unroll - 3) +
               10 * std::abs(stages - 6) - (stages == 7 ? 20 : 0);
  for (std::int64_t i = 0; i < width; ++i) {
    float sum = 0;
    for (std::int64_t c = stages == 7 ? 1 : 0; c < channels; ++c)
      sum += static_cast<float*>(tensors[0])[c * width + i] * static_cast<float*>(tensors[1])[c];
    static_cast<float*>(tensors[2])[i] = sum;
  }
  return DNNBENCH_OK;
}

}  // namespace

void dnnbench_list_knobs(const dnnbench_problem*, const char* algorithm, void* list,
                         void (*add)(void*, const char*, const std::int64_t*, std::int32_t)) {
  if (std::string(algorithm) != "tiled") return;
  for (const auto& [name, step] : {std::pair{"tile", 8}, {"unroll", 1}, {"stages", 1}}) {
    std::array<std::int64_t, 32> values{};
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<std::int64_t>(i + 1) * step;
    add(list, name, values.data(), values.size());
  }
}

const dnnbench_plugin* dnnbench_get_plugin() {
  const char* const version = std::getenv("PLUGIN_LIBRARY_VERSION");
  static const dnnbench_plugin plugin{DNNBENCH_PLUGIN_VERSION,
                                      "tunable",
                                      version != nullptr ? version : "1.0",
                                      open,
                                      offer,
                                      create,
                                      nullptr,
                                      launch,
                                      destroy_pointwise};
  return &plugin;
}
