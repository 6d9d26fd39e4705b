// A real kernel on a real GPU, with planted memory faults.
#include <cuda_runtime.h>

#include "pointwise_plugin.h"

namespace {

cudaError_t last_status = cudaSuccess;

dnnbench_status report(cudaError_t status) {
  last_status = status;
  return status == cudaSuccess ? DNNBENCH_OK : DNNBENCH_DEVICE_LOST;
}

dnnbench_status copy(void* target, const void* source, std::int64_t bytes) {
  cudaMemcpy(target, source, bytes, cudaMemcpyDefault);
  return report(cudaDeviceSynchronize());
}

__global__ void weighted_sum(const float* x, const float* w, float* y, std::int64_t channels,
                             std::int64_t stray) {
  float sum = 0;
  for (std::int64_t c = 0; c < channels; ++c) sum += x[c * gridDim.x + blockIdx.x] * w[c];
  y[blockIdx.x] = sum;
  if (stray != 0) y[stray] = 0;
}

dnnbench_status launch(void* opaque, void* const* tensors, void*) {
  const PointwiseRunner& runner = *static_cast<PointwiseRunner*>(opaque);
  std::int64_t stray = runner.name == "overrun" ? runner.width : 0;
  if (runner.name == "illegal") stray = std::int64_t{1} << 44;
  weighted_sum<<<runner.width, 1>>>(static_cast<float*>(tensors[0]),
                                    static_cast<float*>(tensors[1]),
                                    static_cast<float*>(tensors[2]), runner.channels, stray);
  return report(cudaGetLastError());
}

dnnbench_status offer(const dnnbench_problem*, void* list,
                      void (*add)(void*, const dnnbench_algorithm*)) {
  for (const char* name : {"before", "illegal", "overrun", "after"}) {
    const dnnbench_algorithm algorithm{.name = name};
    add(list, &algorithm);
  }
  return DNNBENCH_OK;
}

dnnbench_status open_device(std::int32_t, const dnnbench_device** result) {
  static const dnnbench_device device{
      .name = "GPU",
      .free_bytes = 1 << 30,
      .allocate = [](std::int64_t bytes,
                     void** address) { return report(cudaMalloc(address, bytes)); },
      .release = [](void* address) { cudaFree(address); },
      .upload = copy,
      .download = copy,
      .synchronize = [] { return report(cudaDeviceSynchronize()); }};
  *result = &device;
  return report(cudaFree(nullptr));
}

}  // namespace

const dnnbench_plugin* dnnbench_get_plugin() {
  static const dnnbench_plugin plugin{.version = DNNBENCH_PLUGIN_VERSION,
                                      .name = "planted",
                                      .open = open_device,
                                      .offer = offer,
                                      .create = create_pointwise,
                                      .launch = launch,
                                      .destroy = destroy_pointwise,
                                      .last_error = [] { return cudaGetErrorString(last_status); }};
  return &plugin;
}
