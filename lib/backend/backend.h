#pragma once

#include "backend/space.h"
#include "ops/operator.h"

namespace dnnbench {

struct LibraryInfo {
  std::string name;
  std::string version;
  std::string path;
  std::string backend;  // The one that runs on it.
  std::string stamp;    // Tells development builds apart, which share a version.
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
  // In the library's order of preference. Candidates may refer to `op`. Throws Unsupported if it
  // has none.
  virtual std::vector<Candidate> offer(const Operator& op) = 0;
  // What --search may explore. The same holds for these.
  virtual std::vector<Space> spaces(const Operator&) { return {}; }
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

// How many devices it can open. Throws as load_backend() does.
int count_devices(const std::string& name);

// Each built-in backend is a module that defines this.
extern "C" Backend* dnnbench_create_backend(const std::string& name, const BackendOptions& options);

// And one for GPUs this too.
extern "C" int dnnbench_count_gpus();

}  // namespace dnnbench
