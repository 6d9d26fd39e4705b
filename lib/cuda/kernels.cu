#include <algorithm>

#include "cuda/kernels.h"

namespace dnnbench::cuda {
namespace {

constexpr int kThreads = 256;

int blocks_for(std::int64_t count) {
  return static_cast<int>(
      std::clamp<std::int64_t>((count + kThreads - 1) / kThreads, 1, kMostBlocks));
}

template <class Body>
__device__ void for_each_index(std::int64_t count, Body body) {
  const std::int64_t step = std::int64_t{gridDim.x} * kThreads;
#pragma unroll 4
  for (std::int64_t i = std::int64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += step)
    body(i);
}

template <class T, class Add>
__device__ void reduce_block(T value, T* partial, Add add) {
  alignas(T) __shared__ unsigned char storage[kThreads * sizeof(T)];
  T* const values = reinterpret_cast<T*>(storage);
  values[threadIdx.x] = value;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) add(values[threadIdx.x], values[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = values[0];
}

// Visits the aligned 16-byte words of a span, and singly the bytes at its two ends.
template <class VisitWord, class VisitByte>
__device__ void for_each_word(Span span, VisitWord visit_word, VisitByte visit_byte) {
  const auto misalignment =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(span.data) % 16);
  const std::int64_t head = misalignment < span.bytes ? misalignment : span.bytes;
  const std::int64_t words = (span.bytes - head) / 16;
  for_each_index(
      words, [&](std::int64_t i) { visit_word(reinterpret_cast<uint4*>(span.data + head)[i], i); });
  for_each_index(span.bytes - 16 * words,
                 [&](std::int64_t i) { visit_byte(span.data[i < head ? i : i + 16 * words], i); });
}

// Reports are compared by the time of this kernel, so it must never change.
__global__ void yardstick_kernel(float* sink, float factor) {
  auto value = static_cast<float>(threadIdx.x);
  for (int step = 0; step < 20000; ++step) value = value * factor + 1.0F;
  if (value < 0) *sink = value;
}

template <class T>
__global__ void fill_kernel(T* data, Walk walk, Fill fill) {
  for_each_index(walk.elements, [&](std::int64_t step) {
    const WalkPosition at = walk.at(step);
    data[at.target] = fill_element<T>(fill, at.source);
  });
}

__global__ void paint_kernel(Span span, std::uint16_t pattern) {
  const unsigned twice = pattern * 0x10001U;
  for_each_word(
      span, [&](uint4& word, std::int64_t) { word = {twice, twice, twice, twice}; },
      [&](std::uint8_t& byte, std::int64_t) { byte = pattern_byte(pattern, &byte); });
}

__global__ void find_damage_kernel(const Span* spans, std::uint16_t pattern, int* damaged) {
  const unsigned twice = pattern * 0x10001U;
  unsigned changed = 0;
  for_each_word(
      spans[blockIdx.y],
      [&](uint4 word, std::int64_t) {
        changed |= (word.x ^ twice) | (word.y ^ twice) | (word.z ^ twice) | (word.w ^ twice);
      },
      [&](std::uint8_t& byte, std::int64_t) { changed |= byte ^ pattern_byte(pattern, &byte); });
  if (__syncthreads_or(changed != 0) && threadIdx.x == 0) damaged[blockIdx.y] = 1;
}

__global__ void checksum_kernel(Span span, std::uint64_t* partial) {
  std::uint64_t sum = 0;
  for_each_word(
      span,
      [&](uint4 word, std::int64_t i) {
        sum += std::uint64_t{checksum_term(word.x, 4 * i)} + checksum_term(word.y, 4 * i + 1);
        sum += std::uint64_t{checksum_term(word.z, 4 * i + 2)} + checksum_term(word.w, 4 * i + 3);
      },
      [&](std::uint8_t byte, std::int64_t i) { sum += checksum_term(byte, ~i); });
  reduce_block(sum, partial, [](std::uint64_t& total, std::uint64_t part) { total += part; });
}

template <class Judge>
__global__ void compare_kernel(Judge judge, std::int64_t count, Tally* partial) {
  Tally tally;
  for_each_index(count, [&](std::int64_t i) { tally.add(judge(i)); });
  reduce_block(tally, partial, [](Tally& total, const Tally& part) { total.add(part); });
}

__global__ void gather_kernel(std::uint8_t* target, const std::uint8_t* source,
                              std::int64_t element_bytes, const std::int64_t* offsets,
                              std::int64_t count) {
  for_each_index(count * element_bytes, [&](std::int64_t i) {
    target[i] = source[offsets[i / element_bytes] * element_bytes + i % element_bytes];
  });
}

__device__ std::int64_t nanoseconds() {
  std::int64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void gate_kernel(const volatile int* gate, std::int64_t timeout_ns) {
  const std::int64_t start = nanoseconds();
  while (*gate == 0 && nanoseconds() - start < timeout_ns) {
  }
}

}  // namespace

void launch_fill(cudaStream_t stream, void* data, DataType type, const Walk& walk,
                 const Fill& fill) {
  with_type(type, [&](auto element) {
    fill_kernel<<<blocks_for(walk.elements), kThreads, 0, stream>>>(
        static_cast<decltype(element)*>(data), walk, fill);
  });
}

void launch_paint(cudaStream_t stream, Span span, std::uint16_t pattern) {
  paint_kernel<<<blocks_for(span.bytes / 16), kThreads, 0, stream>>>(span, pattern);
}

void launch_find_damage(cudaStream_t stream, const Span* spans, int count, std::uint16_t pattern,
                        int* damaged) {
  find_damage_kernel<<<dim3(32, static_cast<unsigned>(count)), kThreads, 0, stream>>>(
      spans, pattern, damaged);
}

int launch_checksum(cudaStream_t stream, Span span, std::uint64_t* partial) {
  const int blocks = blocks_for(span.bytes / 64);
  checksum_kernel<<<blocks, kThreads, 0, stream>>>(span, partial);
  return blocks;
}

int launch_compare(cudaStream_t stream, const Comparison& task, Tally* partial) {
  const int blocks = blocks_for(task.count / 4);
  return with_judge(task, [&](auto judge) {
    compare_kernel<<<blocks, kThreads, 0, stream>>>(judge, task.count, partial);
    return blocks;
  });
}

void launch_gather(cudaStream_t stream, std::uint8_t* target, const std::uint8_t* source,
                   std::int64_t element_bytes, const std::int64_t* offsets, std::int64_t count) {
  gather_kernel<<<blocks_for(count * element_bytes), kThreads, 0, stream>>>(
      target, source, element_bytes, offsets, count);
}

void launch_yardstick(cudaStream_t stream, float* sink) {
  yardstick_kernel<<<kMostBlocks, kThreads, 0, stream>>>(sink, 0.5F);
}

void launch_gate(cudaStream_t stream, const volatile int* gate, std::int64_t timeout_ns) {
  gate_kernel<<<1, 1, 0, stream>>>(gate, timeout_ns);
}

}  // namespace dnnbench::cuda
