#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace dnnbench {

// Owns memory of the host or of a device; the deleter knows which.
using Memory = std::shared_ptr<std::byte>;

std::int64_t page_bytes();

// Uninitialised whole pages, with inaccessible pages right before and right after them.
// Throws OutOfMemory.
Memory allocate_fenced(std::int64_t bytes);

// Uninitialised scratch memory. Released blocks are reused, because faulting fresh pages in
// costs as much as a reference computation.
Memory allocate_scratch(std::int64_t bytes);
// Between problems: gives most of what a large one has left to the system.
void trim_scratch();

// What the system and the control group can still give without swapping.
std::int64_t available_host_memory();

// The width of the fences around allocate_fenced().
inline constexpr std::int64_t kFenceBytes = std::int64_t{2} << 20;

template <class T>
T* as(const Memory& memory) {
  return reinterpret_cast<T*>(memory.get());
}

}  // namespace dnnbench
