#pragma once

#include "cpu/epilogue.h"

namespace dnnbench::zoo {

using cpu::MakeRunner;

// What a fault can reach during one launch.
struct Scene {
  const Operator& op;
  const std::vector<TensorSpec>& specs;
  const Bindings& bindings;
  std::size_t tensor;  // The output that it spoils.
  // That output as far as it has come, in its layout.
  void* result;
  DataType result_type;
  const double* unrounded;  // For a product: the output before it was stored.
  std::int64_t launch;      // Counts from 1.
  std::uint64_t key;        // The same in every launch, so that a fault stays in one place.
  std::int64_t draws = 0;

  const TensorSpec& output() const { return specs[tensor]; }
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(derive_key(key, draws++) >> 1) % limit;
  }
  // Never one in a gap.
  std::int64_t any_offset() {
    const Layout& layout = output().layout;
    return layout.offset(Layout::row_major(layout.shape).coordinate(below(layout.elements())));
  }
  // Some families' outputs are mostly equal, so a site where nothing would change is passed over.
  std::int64_t offset_unlike(double value) {
    std::int64_t offset = any_offset();
    for (int i = 0; i < 64 && get(offset) == value && op.is_memory_bound(); ++i)
      offset = any_offset();
    return offset;
  }
  double get(std::int64_t offset) const { return load(result_type, result, offset); }
  void set(std::int64_t offset, double value) const { store(result_type, result, offset, value); }
};

// When a fault strikes. Only a product has the first two.
enum class Moment : std::uint8_t { sums, unrounded, stored };

struct Fault {
  std::string name;  // A kind, and after a dot which of several it is.
  std::function<void(Scene&)> damage;
  Moment moment = Moment::stored;
  std::function<void(Product&)> misread;  // Changes the problem that is computed.
  bool on_request = false;                // Offered only if --algo names it.
};

// Faults of indexing and of values, in the mix that the pass rule was chosen on.
std::vector<Fault> product_faults(const Product& op);

// Faults of single elements of the stored output, for any family.
std::vector<Fault> element_faults();

// Faults of memory, state and liveness.
std::vector<Fault> conduct_faults();

// Scratch memory at the start of a planted runner's workspace, for faults to misuse.
inline constexpr std::int64_t kSpareBytes = 64;

std::unique_ptr<Runner> plant(const Product& op, const MakeRunner& honest, Fault fault,
                              std::uint64_t key);

// Damages one of the outputs that `honest` has stored.
std::unique_ptr<Runner> plant(const Operator& op, std::unique_ptr<Runner> honest, Fault fault,
                              std::uint64_t key);

}  // namespace dnnbench::zoo
