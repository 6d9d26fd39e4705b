#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "check/exam.h"
#include "check/guarded_buffer.h"

namespace dnnbench {

// One problem's tensors and workspace on one device, each between guards. It lives as long
// as the worker, so that its memory serves problem after problem.
class Stage {
 public:
  explicit Stage(Device& device) : device_(device) {}

  Device& device() const { return device_; }
  const TensorSpec& tensor(std::size_t position) const { return tensors_[position]; }
  void set_tensors(std::vector<TensorSpec> tensors);

  // Lays the tensors out, and fills the inputs that are known to prepare(); the others hold
  // poison until fill_remaining(). `alignment` is the least that the algorithm accepts, and
  // with `misalign` it gets no more than that.
  void place(const Probe& probe, std::int64_t alignment, bool misalign);
  void fill_remaining(const Probe& probe);
  // Both of these, unless the inputs are there already.
  void load(const Probe& probe, std::int64_t alignment, bool misalign);
  // Frees its copies of the expectations that are gone.
  void drop_stale_uploads();
  // Makes the next load() start afresh.
  void forget_inputs() { loaded_key_.clear(); }
  // Sizes the workspace exactly. Throws OutOfMemory.
  Bindings bind(std::int64_t workspace_bytes);
  void poison_outputs();
  void poison_workspace() { device_.paint(workspace_.region(), kGuardPoison); }

  // What a launch damaged besides its output; empty if nothing.
  std::string memory_fault();
  Region region(std::size_t tensor) const { return buffers_[tensor].region(); }
  // Compares on the device. A sampled expectation is only scanned for poison and NaN there.
  Tally compare(const Criterion& criterion);
  std::uint64_t output_checksum();

 private:
  struct Uploaded {
    std::weak_ptr<const Expectation> source;
    Memory values;
    Memory magnitudes;
  };

  Placement placement_for(const Probe& probe, std::int64_t alignment, bool misalign) const;
  void fill(const Probe& probe, std::size_t tensor);
  const Uploaded& upload(const std::shared_ptr<const Expectation>& expectation);
  void announce(std::size_t slot, std::string_view name, Region region) const;

  Device& device_;
  std::vector<TensorSpec> tensors_;
  std::vector<GuardedBuffer> buffers_;
  std::vector<std::uint64_t> checksums_;
  GuardedBuffer workspace_;
  std::string loaded_key_;
  Placement placement_;
  std::vector<Uploaded> uploads_;
};

}  // namespace dnnbench
