#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>

#include "backend/device.h"
#include "core/heartbeat.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "core/text.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kGrain = 1 << 16;

// Results come back in order, so that sums do not depend on the number of threads.
template <class Body>
auto map_ranges(std::int64_t count, Body body) {
  std::vector<decltype(body(0, 0))> parts(static_cast<std::size_t>(ceil_div(count, kGrain)));
  parallel_ranges(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&](auto) { parts[static_cast<std::size_t>(begin / kGrain)] = body(begin, end); });
  });
  return parts;
}

template <class Judge>
Tally tally_range(Judge judge, std::int64_t begin, std::int64_t end) {
  // OpenMP reduces plain variables only.
  double wrong = 0;
  double unwritten = 0;
  double gaps = 0;
  double used = 0;
  double ey = 0;
  double yy = 0;
  double yyv = 0;
  double ee = 0;
#pragma omp simd reduction(+ : wrong, unwritten, gaps, ey, yy, yyv, ee) reduction(max : used)
  for (std::int64_t i = begin; i < end; ++i) {
    [&](const Tally& one) {
      wrong += one.wrong;
      unwritten += one.unwritten;
      gaps += one.gaps_written;
      used = one.used > used ? one.used : used;
      ey += one.ey;
      yy += one.yy;
      yyv += one.yyv;
      ee += one.ee_over_v;
    }(judge(i));
  }
  return {wrong, unwritten, gaps, used, ey, yy, yyv, ee};
}

// Nearly every exact output is right, which equal values show at a fraction of the cost.
template <class T, class Expected>
Tally tally_block(ExactJudge<T, Expected> judge, std::int64_t begin, std::int64_t end) {
  int differs = 0;
  for (std::int64_t i = begin; i < end; ++i)
    differs |= (widen(judge.got[i]) != widen(narrow<T>(judge.expected[i])) ? 1 : 0) |
               (std::isnan(judge.expected[i]) ? 1 : 0);
  return differs != 0 ? tally_range(judge, begin, end) : Tally{};
}

// Nearly every element is ordinary too. Short types become f32 first, since a loop over 16 and 64
// bits at once runs out of registers.
template <class T, class Expected, bool HasMagnitudes>
Tally tally_block(BoundedJudge<T, Expected, HasMagnitudes> judge, std::int64_t begin,
                  std::int64_t end) {
  if (HasMagnitudes && judge.tolerance.eps > 0) return tally_range(judge, begin, end);
  alignas(64) std::array<decltype(widen(T{})), 2048> wide;
  Tally total;
  for (; begin < end; begin += std::ssize(wide)) {
    const std::int64_t count = std::min(end - begin, std::ssize(wide));
    for (std::int64_t i = 0; i < count; ++i) wide.data()[i] = widen(judge.got[begin + i]);
    const Tally ordinary = tally_range(
        [judge, begin, got = wide.data()](std::int64_t i) {
          return judge_ordinary<!HasMagnitudes>(judge.tolerance, got[i - begin], judge.expected[i],
                                                HasMagnitudes ? judge.magnitudes[i] : 0);
        },
        begin, begin + count);
    total.add(ordinary.wrong == 0 ? ordinary : tally_range(judge, begin, begin + count));
  }
  return total;
}

template <class Judge>
Tally tally_block(Judge judge, std::int64_t begin, std::int64_t end) {
  return tally_range(judge, begin, end);
}

// Two-byte patterns, from any address.
template <class Visit>
void for_each_byte(Region region, std::uint16_t pattern, Visit visit) {
  auto* const bytes = reinterpret_cast<std::uint8_t*>(region.data);
  const std::uint8_t even = pattern_byte(pattern, bytes);
  const std::uint8_t odd = pattern_byte(pattern, bytes + 1);
  for (std::int64_t i = 0; i < region.bytes / 2; ++i) {
    visit(bytes[2 * i], even);
    visit(bytes[2 * i + 1], odd);
  }
  if (region.bytes % 2 != 0) visit(bytes[region.bytes - 1], even);
}

// Reports are compared by the time of this loop, so it must never change.
float saturate_multipliers() {
  float total = 0;
  vectorized([&]<int Bytes>(VectorBytes<Bytes>) {
    std::array<float, Bytes / sizeof(float) * 12> sums{};
    std::iota(sums.begin(), sums.end(), total);
    for (int step = 0; step < 100'000; ++step) {
#pragma omp simd simdlen(Bytes / sizeof(float))
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = sums[i] * 0.5F + 1.0F;
    }
    total = std::reduce(sums.begin(), sums.end());
  });
  return total;
}

std::string cpu_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

class HostDevice final : public Device {
 public:
  DeviceInfo info() override { return {cpu_model(), "", available_host_memory(), true}; }
  DeviceTraits traits() const override {
    // A last-level cache that the tensors nearly fill takes that long to adapt.
    return {.alignment = 64,
            .guard_bytes = 4096,
            .fenced = true,
            .settling_launches = 16,
            .copies = true};
  }

  Memory allocate(std::int64_t bytes) override {
    // The kernel would grant it now and kill the process later.
    if (bytes > (64 << 20) && bytes > available_host_memory()) {
      throw OutOfMemory("{} is needed, but only {} is available", format_bytes(bytes),
                        format_bytes(available_host_memory()));
    }
    return allocate_fenced(bytes);
  }

  void upload(Region target, const void* source) override {
    std::memcpy(target.data, source, static_cast<std::size_t>(target.bytes));
  }
  void download(void* target, Region source) override {
    std::memcpy(target, source.data, static_cast<std::size_t>(source.bytes));
  }
  void copy_within(Region target, const void* source) override {
    parallel_ranges(target.bytes, std::max(balanced_piece(target.bytes, target.bytes), kGrain),
                    [&](std::int64_t begin, std::int64_t end) {
                      upload({target.data + begin, end - begin},
                             static_cast<const std::byte*>(source) + begin);
                    });
  }
  void synchronize() override {}
  Memory share(const Memory& host, std::int64_t) override { return host; }

  std::vector<double> time(const std::function<void()>& launch, int samples, Cache cache) override {
    std::vector<double> durations(static_cast<std::size_t>(samples));
    for (double& duration : durations) {
      if (cache == Cache::cold) evict_caches();
      const std::int64_t start = monotonic_ns();
      launch();
      duration = static_cast<double>(monotonic_ns() - start) / 1000;
    }
    return durations;
  }

  Yardstick measure_yardstick() override {
    std::vector<float> sinks(static_cast<std::size_t>(thread_count()));
    std::vector<double> samples = time(
        [&] {
          parallel_tasks(thread_count(), [&](std::int64_t task, int) {
            sinks.begin()[task] = saturate_multipliers();
          });
        },
        9, Cache::warm);
    std::ranges::sort(samples);
    return {samples[samples.size() / 2],
            thread_count() > 1 ? std::optional(barrier_microseconds()) : std::nullopt};
  }

  void fill(Region target, const TensorSpec& spec, const Values& values) override {
    if (spec.layout.span() != spec.layout.elements()) paint(target, kGuardPoison);
    values.write(target.data, spec.type, spec.layout);
  }

  void paint(Region target, std::uint16_t pattern) override {
    parallel_ranges(target.bytes, 4 * kGrain, [&](std::int64_t begin, std::int64_t end) {
      vectorized([&](auto) {
        for_each_byte({target.data + begin, end - begin}, pattern,
                      [](std::uint8_t& byte, std::uint8_t wanted) { byte = wanted; });
      });
    });
  }

  int find_damage(std::span<const Region> regions, std::uint16_t pattern) override {
    for (std::size_t i = 0; i < regions.size(); ++i) {
      std::uint8_t changed = 0;
      for_each_byte(regions[i], pattern, [&](std::uint8_t byte, std::uint8_t wanted) {
        changed |= static_cast<std::uint8_t>(byte ^ wanted);
      });
      if (changed != 0) return static_cast<int>(i);
    }
    return -1;
  }

  std::uint64_t checksum(Region source) override {
    const auto parts = map_ranges(source.bytes / 4, [&](std::int64_t begin, std::int64_t end) {
      std::uint64_t sum = 0;
      for (std::int64_t i = begin; i < end; ++i) {
        std::uint32_t word = 0;
        std::memcpy(&word, source.data + 4 * i, sizeof word);
        sum += checksum_term(word, i);
      }
      return sum;
    });
    std::uint64_t tail = 0;
    std::memcpy(&tail, source.data + source.bytes / 4 * 4,
                static_cast<std::size_t>(source.bytes % 4));
    return std::accumulate(parts.begin(), parts.end(), tail << 40);
  }

  Tally compare(const Comparison& task) override {
    Tally total;
    const auto parts = with_judge(task, [&](auto judge) {
      return map_ranges(task.count, [&](std::int64_t begin, std::int64_t end) {
        return tally_block(judge, begin, end);
      });
    });
    for (const Tally& part : parts) total.add(part);
    return total;
  }

 private:
  // Every thread reads its share of a buffer twice as large as the caches.
  void evict_caches() {
    const std::int64_t bytes =
        2 * std::max<std::int64_t>(
                sysconf(_SC_LEVEL3_CACHE_SIZE) + thread_count() * sysconf(_SC_LEVEL2_CACHE_SIZE),
                32 << 20);
    if (!eviction_) {
      eviction_ = allocate_fenced(bytes);
      paint({eviction_.get(), bytes}, kGuardPoison);
    }
    checksum({eviction_.get(), bytes});
  }

  Memory eviction_;
};

}  // namespace

Device& host_device() {
  static HostDevice device;
  return device;
}

}  // namespace dnnbench
