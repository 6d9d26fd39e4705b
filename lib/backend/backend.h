#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/device.h"
#include "core/text.h"
#include "ops/operator.h"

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
  // The workspace may hold anything when this starts.
  virtual void launch(const Bindings& bindings) = 0;
  // If a launch includes reorders: the share of the last one that the kernel took.
  virtual std::optional<double> kernel_microseconds() const { return std::nullopt; }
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
  // Throws Unsupported if the library declines only now.
  std::function<std::unique_ptr<Runner>()> build;

  // Makes a failure while listing this algorithm its own, and not that of the whole search.
  void fail_with_current_exception();
};

inline Candidate unsupported_candidate(std::string name, std::string reason) {
  Candidate candidate;
  candidate.name = std::move(name);
  candidate.unsupported = std::move(reason);
  return candidate;
}

struct LibraryInfo {
  std::string name;
  std::string version;
  std::string path;
};

// The file that `symbol` was really loaded from.
std::string library_path(const void* symbol);

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  // Null when algorithms are listed for a --target.
  virtual Device* device() = 0;
  virtual std::vector<LibraryInfo> libraries() const = 0;
  // In the library's order of preference. Candidates may refer to `op`.
  virtual std::vector<Candidate> offer(const Operator& op) = 0;
};

struct BackendOptions {
  int device = 0;
  std::string target;  // Device properties, as JSON, to list algorithms for without a device.
  std::uint64_t seed = 0;
  std::int64_t workspace_limit = kLargestSize;
};

// `name` is a built-in backend or the path of a plugin. Throws InputError for a file that is
// no usable plugin, and Error if the device cannot be used.
std::unique_ptr<Backend> load_backend(const std::string& name, const BackendOptions& options);

// Each built-in backend is a module that defines this.
extern "C" Backend* dnnbench_create_backend(const std::string& name, const BackendOptions& options);

}  // namespace dnnbench
