#include "backend/device.h"

#include <algorithm>

namespace dnnbench {
namespace {

constexpr std::int64_t kChunkElements = 1 << 22;

// Patterns are aligned to addresses, so a copy must have its original's parity.
std::int64_t parity(const void* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) & 1);
}

}  // namespace

Memory Device::copy_to_host(const void* source, std::int64_t bytes) {
  const Memory block = allocate_scratch(bytes + 1);
  Memory copy(block, block.get() + parity(source));
  if (bytes > 0) download(copy.get(), {static_cast<std::byte*>(const_cast<void*>(source)), bytes});
  return copy;
}

Memory device_scalar(Device& device, DataType type, double value) {
  double stored = 0;
  store(type, &stored, 0, value);
  Memory memory = device.allocate(size_of(type));
  device.upload({memory.get(), size_of(type)}, &stored);
  return memory;
}

std::function<void()> Device::capture(const std::function<void()>&) {
  throw Unsupported("{} cannot record launches", info().name);
}

void Device::copy_within(Region, const void*) {
  throw Unsupported("{} has no copies of its own", info().name);
}

Memory Device::share(const Memory& host, std::int64_t bytes) {
  Memory copy = allocate(bytes);
  upload({copy.get(), bytes}, host.get());
  return copy;
}

void Device::fill(Region target, const TensorSpec& spec, const Values& values) {
  const Memory staged = allocate_scratch(target.bytes);
  host_device().fill({staged.get(), target.bytes}, spec, values);
  upload(target, staged.get());
}

void Device::paint(Region target, std::uint16_t pattern) {
  if (target.bytes == 0) return;
  const Memory block = allocate_scratch(target.bytes + 1);
  std::byte* const staged = block.get() + parity(target.data);
  host_device().paint({staged, target.bytes}, pattern);
  upload(target, staged);
}

int Device::find_damage(std::span<const Region> regions, std::uint16_t pattern) {
  const auto damaged = std::ranges::find_if(regions, [&](const Region& region) {
    const Memory copy = copy_to_host(region.data, region.bytes);
    const Region staged{copy.get(), region.bytes};
    return host_device().find_damage({&staged, 1}, pattern) == 0;
  });
  return damaged == regions.end() ? -1 : static_cast<int>(damaged - regions.begin());
}

std::uint64_t Device::checksum(Region source) {
  return host_device().checksum({copy_to_host(source.data, source.bytes).get(), source.bytes});
}

Tally Device::compare(const Comparison& task) {
  Tally total;
  for (std::int64_t begin = 0; begin < task.count; begin += kChunkElements) {
    Comparison part = task;
    part.count = std::min(kChunkElements, task.count - begin);
    const auto piece = [&](const void* whole, DataType type) {
      if (whole == nullptr) return Memory{};
      return copy_to_host(static_cast<const std::byte*>(whole) + begin * size_of(type),
                          part.count * size_of(type));
    };
    const Memory got = piece(task.got, task.type);
    const Memory expected = piece(task.expected, task.expected_type);
    const Memory magnitudes = piece(task.magnitudes, DataType::f64);
    part.got = got.get();
    part.expected = expected.get();
    part.magnitudes = as<double>(magnitudes);
    total.add(host_device().compare(part));
  }
  return total;
}

void Device::gather(void* target, std::byte* source, std::int64_t element_bytes,
                    std::span<const std::int64_t> offsets) {
  auto* next = static_cast<std::byte*>(target);
  for (const std::int64_t offset : offsets) {
    download(next, {source + offset * element_bytes, element_bytes});
    next += element_bytes;
  }
}

}  // namespace dnnbench
