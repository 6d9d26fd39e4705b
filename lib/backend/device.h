#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/host_memory.h"
#include "core/judge.h"
#include "core/values.h"

namespace dnnbench {

struct DeviceInfo {
  std::string name;
  std::string driver;
  std::int64_t memory_bytes = 0;  // Free when the worker started.
  bool is_host = false;
  std::vector<std::string> backends;  // Those that run on it.
  std::string pci_address;            // By which NVML knows it.
  std::int64_t processors = 0;        // The SMs that this process sees.
};

struct DeviceTraits {
  std::int64_t alignment;
  std::int64_t guard_bytes;
  bool fenced;                // Any access just outside an allocation faults.
  int settling_launches = 1;  // Until its caches have forgotten another algorithm.
  bool steady_clock = false;  // Nothing on the host can lengthen a sample.
  bool captures = false;
  bool copies = false;
};

struct Region {
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
};

// The times of fixed work, which tell a slower machine from a slower library.
struct Yardstick {
  std::optional<double> arithmetic_us;
  std::optional<double> barrier_us;  // On a host with several threads.
};

enum class Cache : std::uint8_t { warm, cold };

// Owns memory, copies, the clock and cache flushing. Work may be queued; every call that
// returns a result waits for it. Any call may throw DeviceLost.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo info() = 0;
  virtual DeviceTraits traits() const = 0;
  // Throws OutOfMemory.
  virtual Memory allocate(std::int64_t bytes) = 0;
  virtual void upload(Region target, const void* source) = 0;
  virtual void download(void* target, Region source) = 0;
  virtual void synchronize() = 0;
  // The duration of each of `samples` launches, in microseconds.
  virtual std::vector<double> time(const std::function<void()>& launch, int samples,
                                   Cache cache) = 0;

  // Records what `launch` queues without running it, and returns a call that queues it again. Only
  // for a device that `captures`; throws Unsupported if this launch cannot be recorded.
  virtual std::function<void()> capture(const std::function<void()>& launch);

  // Queues a copy within the device; only for one that `copies`.
  virtual void copy_within(Region target, const void* source);

  virtual Yardstick measure_yardstick() { return {}; }

  // These work through copies on the host, unless a device knows better.
  // Host memory made readable by the device.
  virtual Memory share(const Memory& host, std::int64_t bytes);
  virtual void fill(Region target, const TensorSpec& spec, const Values& values);
  virtual void paint(Region target, std::uint16_t pattern);
  // The position of the first region that no longer holds only `pattern`, or -1.
  virtual int find_damage(std::span<const Region> regions, std::uint16_t pattern);
  virtual std::uint64_t checksum(Region source);
  virtual Tally compare(const Comparison& task);
  // Copies the elements at `offsets` to the host, packed.
  virtual void gather(void* target, std::byte* source, std::int64_t element_bytes,
                      std::span<const std::int64_t> offsets);

 private:
  Memory copy_to_host(const void* source, std::int64_t bytes);
};

// One value in memory of the device.
Memory device_scalar(Device& device, DataType type, double value);

// The contents of a small tensor in memory of the device.
template <class T>
std::vector<T> download_all(Device& device, void* source, std::int64_t count) {
  std::vector<T> values(static_cast<std::size_t>(count));
  device.download(values.data(),
                  {static_cast<std::byte*>(source), count * std::int64_t{sizeof(T)}});
  return values;
}

// The CPU. Its memory is fenced by inaccessible pages.
Device& host_device();

}  // namespace dnnbench
