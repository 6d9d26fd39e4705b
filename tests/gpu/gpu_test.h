#pragma once

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <cstdlib>

// Skips without a GPU, unless scripts/gpu-check has said that there must be one.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0) return;
    ASSERT_EQ(std::getenv("DNNBENCH_REQUIRE_GPU"), nullptr)
        << "no GPU: " << cudaGetErrorString(status);
    GTEST_SKIP() << "no GPU: " << cudaGetErrorString(status);
  }
};
