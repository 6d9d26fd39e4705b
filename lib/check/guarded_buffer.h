#pragma once

#include <array>

#include "backend/device.h"

namespace dnnbench {

struct Placement {
  // A buffer can touch only one of a fenced allocation's fences, so probes take turns.
  bool at_end = false;
  std::int64_t alignment = 0;
  bool misaligned = false;  // Aligned that far and no further.

  bool operator==(const Placement&) const = default;
};

// A buffer of an exact size between two guards, in memory that is kept for the next one.
class GuardedBuffer {
 public:
  // Paints the guards. The contents are lost. Throws OutOfMemory.
  void place(Device& device, std::int64_t bytes, const Placement& placement);
  // Gives back memory far beyond `bytes`, which a later buffer may need.
  void trim(std::int64_t bytes);

  Region region() const { return region_; }
  // Before and after.
  const std::array<Region, 2>& guards() const { return guards_; }

 private:
  Memory memory_;
  std::int64_t capacity_ = 0;
  Region region_;
  std::array<Region, 2> guards_;
};

}  // namespace dnnbench
