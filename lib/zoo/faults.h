#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "ops/conv.h"

namespace dnnbench::zoo {

using MakeRunner = std::function<std::unique_ptr<Runner>(const Conv&)>;

// What a fault can reach during one launch.
struct Scene {
  const Conv& conv;
  const std::vector<TensorSpec>& specs;
  const Bindings& bindings;
  // The output so far: unrounded for a fault in the sums, and otherwise the tensor itself.
  void* result;
  DataType result_type;
  std::int64_t launch;  // Counts from 1.
  std::uint64_t key;    // The same in every launch, so that a fault stays in one place.
  std::int64_t draws = 0;

  const TensorSpec& output() const { return specs[conv.computed()]; }
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(derive_key(key, draws++) >> 1) % limit;
  }
  double get(std::int64_t offset) const { return load(result_type, result, offset); }
  void set(std::int64_t offset, double value) const { store(result_type, result, offset, value); }
};

struct Fault {
  std::string name;  // A kind, and after a dot which of several it is.
  std::function<void(Scene&)> damage;
  bool in_sums = false;
  bool flips_filter = false;
  bool on_request = false;  // Offered only if --algo names it.
};

// Faults of indexing and of values, in the mix that the pass rule was chosen on.
std::vector<Fault> numerical_faults(const Conv& conv);
// Faults of memory, state and liveness.
std::vector<Fault> conduct_faults();

// Scratch memory at the start of a planted runner's workspace, for faults to misuse.
inline constexpr std::int64_t kSpareBytes = 64;

std::unique_ptr<Runner> plant(const Conv& conv, const MakeRunner& honest, Fault fault,
                              std::uint64_t key);

}  // namespace dnnbench::zoo
