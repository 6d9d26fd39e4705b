#include "core/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/integer.h"
#include "core/text.h"

namespace dnnbench {
namespace {

class ScratchPool {
 public:
  std::pair<std::int64_t, Memory> take(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = idle_.lower_bound(bytes);
    if (found == idle_.end() || found->first > 4 * bytes + kFenceBytes) {
      return {bytes, allocate_fenced(bytes)};
    }
    auto node = idle_.extract(found);
    idle_bytes_ -= node.key();
    return {node.key(), std::move(node.mapped())};
  }

  void give_back(std::int64_t bytes, Memory block) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(bytes, std::move(block));
    idle_bytes_ += bytes;
    while (idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleBlocks) {
      const auto victim = idle_bytes_ > kMostIdleBytes ? std::prev(idle_.end()) : idle_.begin();
      idle_bytes_ -= victim->first;
      idle_.erase(victim);
    }
  }

 private:
  static constexpr std::int64_t kMostIdleBytes = std::int64_t{192} << 20;
  static constexpr std::size_t kMostIdleBlocks = 64;
  std::mutex mutex_;
  std::multimap<std::int64_t, Memory> idle_;
  std::int64_t idle_bytes_ = 0;
};

// The number after `key` in a kernel statistics file, or its first number if `key` is empty.
std::optional<std::int64_t> read_statistic(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) {
  }
  std::int64_t value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

}  // namespace

std::int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

Memory allocate_fenced(std::int64_t bytes) {
  const auto usable = static_cast<std::size_t>(round_up(bytes, page_bytes()));
  const std::size_t total = usable + 3 * kFenceBytes;
  void* const base = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto failure = [&] {
    return OutOfMemory("cannot allocate {} of host memory", format_bytes(bytes));
  };
  if (base == MAP_FAILED) throw failure();
  // Starting on a huge-page boundary makes first touches some ten times cheaper.
  std::byte* const data = static_cast<std::byte*>(base) + 2 * kFenceBytes -
                          reinterpret_cast<std::uintptr_t>(base) % kFenceBytes;
  Memory memory(data, [base, total](std::byte*) { munmap(base, total); });
  if (mprotect(data, usable, PROT_READ | PROT_WRITE) != 0) throw failure();
  madvise(data, usable, MADV_HUGEPAGE);
  return memory;
}

Memory allocate_scratch(std::int64_t bytes) {
  static const auto pool = std::make_shared<ScratchPool>();
  auto taken = pool->take(round_up(std::max<std::int64_t>(bytes, 1), 1 << 16));
  std::byte* const data = taken.second.get();
  return {data, [owner = pool, taken = std::move(taken)](std::byte*) mutable {
            owner->give_back(taken.first, std::move(taken.second));
          }};
}

std::int64_t available_host_memory() {
  std::int64_t bytes = read_statistic("/proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  if (const auto limit = read_statistic("/sys/fs/cgroup/memory.max")) {
    bytes =
        std::min(bytes, *limit - read_statistic("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  }
  return bytes;
}

}  // namespace dnnbench
