#pragma once

#include <cuda_runtime_api.h>

#include "backend/device.h"

namespace dnnbench::cuda {

// Throws DeviceLost if the error has poisoned the process, and OutOfMemory or Error otherwise.
void check(cudaError_t status);

struct Gpu {
  Device& device;
  cudaStream_t stream;  // All work goes here.
};

int count_gpus();
// A worker uses one GPU. Throws Error, with the cause, if it is unusable.
Gpu open_gpu(int index);

}  // namespace dnnbench::cuda
