// The device side of CudaDevice. Each kernel calls the element functions that the CPU uses.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/judge.h"
#include "core/walk.h"

namespace dnnbench::cuda {

// Reductions write one result per block, to memory that the host can read.
inline constexpr int kMostBlocks = 1024;

struct Span {
  std::uint8_t* data;
  std::int64_t bytes;
};

void launch_fill(cudaStream_t stream, void* data, DataType type, const Walk& walk,
                 const Fill& fill);
void launch_paint(cudaStream_t stream, Span span, std::uint16_t pattern);
// Sets damaged[i] if spans[i] holds anything but the pattern.
void launch_find_damage(cudaStream_t stream, const Span* spans, int count, std::uint16_t pattern,
                        int* damaged);
// These two return the number of partial results.
int launch_checksum(cudaStream_t stream, Span span, std::uint64_t* partial);
int launch_compare(cudaStream_t stream, const Comparison& task, Tally* partial);
void launch_gather(cudaStream_t stream, std::uint8_t* target, const std::uint8_t* source,
                   std::int64_t element_bytes, const std::int64_t* offsets, std::int64_t count);
// Fixed arithmetic on every multiprocessor. `sink` takes one float.
void launch_yardstick(cudaStream_t stream, float* sink);
// Holds the stream until *gate is not zero, or until the timeout.
void launch_gate(cudaStream_t stream, const volatile int* gate, std::int64_t timeout_ns);

}  // namespace dnnbench::cuda
