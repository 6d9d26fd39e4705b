#include "check/guarded_buffer.h"

#include <algorithm>

namespace dnnbench {
namespace {

constexpr std::int64_t kAlignmentSlack = 1 << 14;
constexpr std::int64_t kAlwaysKept = std::int64_t{256} << 20;

}  // namespace

void GuardedBuffer::trim(std::int64_t bytes) {
  if (capacity_ > std::max(kAlwaysKept, bytes + bytes / 8)) *this = {};
}

void GuardedBuffer::place(Device& device, std::int64_t bytes, const Placement& placement) {
  const DeviceTraits traits = device.traits();
  const std::int64_t needed =
      round_up(bytes + 2 * traits.guard_bytes + kAlignmentSlack, kFenceBytes);
  if (needed > capacity_) {
    *this = {};
    memory_ = device.allocate(needed);
    capacity_ = needed;
  }
  const std::int64_t margin = traits.fenced ? 0 : traits.guard_bytes;
  const std::int64_t period = placement.misaligned ? 2 * placement.alignment : placement.alignment;
  const std::int64_t wanted = placement.misaligned ? placement.alignment : 0;
  std::int64_t start =
      traits.fenced && placement.at_end ? capacity_ - bytes - (period - 1) : margin;
  const auto address = static_cast<std::int64_t>(
      (reinterpret_cast<std::uintptr_t>(memory_.get()) + static_cast<std::uintptr_t>(start)) %
      static_cast<std::uintptr_t>(period));
  start += (wanted - address + period) % period;

  const std::int64_t before = std::min(start, traits.guard_bytes);
  const std::int64_t after = std::min(capacity_ - start - bytes, traits.guard_bytes);
  region_ = {memory_.get() + start, bytes};
  guards_ = {Region{region_.data - before, before}, Region{region_.data + bytes, after}};
  for (const Region& guard : guards_) device.paint(guard, kGuardPoison);
}

}  // namespace dnnbench
