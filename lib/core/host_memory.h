#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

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
// For vectors that come and go often, which malloc would hand back to the system each time.
template <class T>
struct ScratchAllocator {
  using value_type = T;

  // The block's owner lives in its first bytes.
  static constexpr std::size_t kHeader = 64;
  static constexpr std::size_t kLeastBytes = 1 << 16;

  ScratchAllocator() = default;
  template <class Other>
  explicit ScratchAllocator(const ScratchAllocator<Other>&) {}
  bool operator==(const ScratchAllocator&) const = default;

  T* allocate(std::size_t count) {
    if (count * sizeof(T) < kLeastBytes) return std::allocator<T>().allocate(count);
    Memory block = allocate_scratch(static_cast<std::int64_t>(count * sizeof(T) + kHeader));
    std::byte* const data = block.get();
    new (data) Memory(std::move(block));
    return reinterpret_cast<T*>(data + kHeader);
  }
  void deallocate(T* data, std::size_t count) {
    if (count * sizeof(T) < kLeastBytes) return std::allocator<T>().deallocate(data, count);
    const Memory block =
        std::move(*reinterpret_cast<Memory*>(reinterpret_cast<std::byte*>(data) - kHeader));
  }
};

template <class T>
using ScratchVector = std::vector<T, ScratchAllocator<T>>;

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
