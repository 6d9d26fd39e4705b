#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/device.h"
#include "core/arithmetic.h"
#include "core/text.h"

namespace dnnbench {

// Device addresses, with the tensors in the order of Operator::tensors().
struct Bindings {
  std::vector<void*> tensors;
  void* workspace = nullptr;

  bool operator==(const Bindings&) const = default;
};

// One algorithm, ready to run one problem. The object that is checked is the one that is timed.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual std::int64_t workspace_bytes() const = 0;
  // Untimed; called whenever the inputs or any address have changed. Only the inputs that are
  // known_to_prepare hold their values yet.
  virtual void prepare(const Bindings&) {}
  // Untimed; called whenever the outputs have been poisoned, for one that a launch updates in
  // place.
  virtual void reset(const Bindings&) {}
  // The workspace may hold anything when this starts.
  virtual void launch(const Bindings& bindings) = 0;
  // Untimed; called before outputs are judged, to unpack what launches keep in a form of their own.
  virtual void collect(const Bindings&) {}
  // If a launch includes reorders: the share of the last one that the kernel took.
  virtual std::optional<double> kernel_microseconds() const { return std::nullopt; }
  // The plan as text for Candidate::restore, where the name alone would have to compile it again.
  virtual std::string serialize() const { return {}; }
};

// Hands every call on to another runner, with bindings that a subclass may change as it prepares.
class ForwardingRunner : public Runner {
 public:
  explicit ForwardingRunner(std::unique_ptr<Runner> inner) : inner_(std::move(inner)) {}

  std::int64_t workspace_bytes() const override { return inner_->workspace_bytes(); }
  void prepare(const Bindings& bindings) override { inner_->prepare(bindings_ = bindings); }
  void reset(const Bindings&) override { inner_->reset(bindings_); }
  void launch(const Bindings&) override { inner_->launch(bindings_); }
  void collect(const Bindings&) override { inner_->collect(bindings_); }
  std::optional<double> kernel_microseconds() const override {
    return inner_->kernel_microseconds();
  }
  std::string serialize() const override { return inner_->serialize(); }

 private:
  std::unique_ptr<Runner> inner_;
  Bindings bindings_;
};

// An algorithm that a backend knows of.
struct Candidate {
  std::string name;  // Stable across runs; never a position in a list.
  Arithmetic arithmetic;
  bool deterministic = false;  // Declares that equal inputs give equal bits.
  bool recommended = false;    // The library might choose it; the first such is its default.
  std::int64_t alignment = 0;  // The least that its tensors need; 0 for that of an element.
  Strings notes;
  std::string unsupported;  // If set, why it cannot run this problem.
  std::string keyword;      // If set, it is left out unless an --algo pattern contains this.
  std::string uncheckable;  // If set, why no bound covers its arithmetic.
  bool compiles = false;    // build() is slow, and safe to call on several threads at once.
  bool unasked = false;  // Only a launch tells if it is supported, so even the default may decline.
  std::vector<std::size_t> in_place;  // Outputs that are right only after one launch per reset().
  // Throws Unsupported if the library declines only now.
  std::function<std::unique_ptr<Runner>()> build;
  std::function<std::unique_ptr<Runner>(const std::string& serialized)> restore;  // Optional.

  // Makes a failure while listing this algorithm its own, and not that of the whole search.
  void fail_with_current_exception();
};

inline Candidate unsupported_candidate(std::string name, std::string reason) {
  Candidate candidate;
  candidate.name = std::move(name);
  candidate.unsupported = std::move(reason);
  return candidate;
}

}  // namespace dnnbench
