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

// First touches of new pages cost more than most of what is then done with them, so blocks are
// used again. Idle ones go before they could raise the peak of memory by more than kSpareBytes.
class ScratchPool {
 public:
  std::pair<std::int64_t, Memory> take(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = idle_.lower_bound(bytes);
    if (found != idle_.end() &&
        found->first <= bytes + std::max(bytes / 4, std::min(3 * bytes, kMostWastedBytes))) {
      auto node = idle_.extract(found);
      idle_bytes_ -= node.key();
      return {node.key(), std::move(node.mapped())};
    }
    shrink_to(std::max(idle_bytes_ - bytes, kSpareBytes));
    return {bytes, allocate_fenced(bytes)};
  }

  void give_back(std::int64_t bytes, Memory block) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(bytes, std::move(block));
    idle_bytes_ += bytes;
    if (idle_.size() > kMostIdleBlocks) drop(idle_.begin());
  }

  void trim() {
    const std::scoped_lock lock(mutex_);
    shrink_to(kKeptBytes);
  }

 private:
  using Blocks = std::multimap<std::int64_t, Memory>;

  void drop(Blocks::iterator block) {
    idle_bytes_ -= block->first;
    idle_.erase(block);
  }
  void shrink_to(std::int64_t bytes) {
    while (idle_bytes_ > bytes) {
      const auto enough = idle_.lower_bound(idle_bytes_ - bytes);
      drop(enough != idle_.end() ? enough : std::prev(enough));
    }
  }

  static constexpr std::int64_t kMostWastedBytes = std::int64_t{32} << 20;
  static constexpr std::int64_t kSpareBytes = std::int64_t{128} << 20;
  static constexpr std::int64_t kKeptBytes = std::int64_t{192} << 20;
  static constexpr std::size_t kMostIdleBlocks = 1024;
  std::mutex mutex_;
  Blocks idle_;
  std::int64_t idle_bytes_ = 0;
};

// Blocks may outlive it, and so each holds it.
const std::shared_ptr<ScratchPool>& scratch_pool() {
  static const auto pool = std::make_shared<ScratchPool>();
  return pool;
}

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
  const auto& pool = scratch_pool();
  auto taken = pool->take(round_up(std::max<std::int64_t>(bytes, 1), 1 << 16));
  std::byte* const data = taken.second.get();
  return {data, [owner = pool, taken = std::move(taken)](std::byte*) mutable {
            owner->give_back(taken.first, std::move(taken.second));
          }};
}

void trim_scratch() { scratch_pool()->trim(); }

std::int64_t available_host_memory() {
  std::int64_t bytes = read_statistic("/proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  if (const auto limit = read_statistic("/sys/fs/cgroup/memory.max")) {
    bytes =
        std::min(bytes, *limit - read_statistic("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  }
  return bytes;
}

}  // namespace dnnbench
