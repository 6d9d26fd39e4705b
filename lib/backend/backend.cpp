#include <dlfcn.h>

#include "backend/backend.h"
#include "backend/catalog.h"
#include "backend/module.h"
#include "backend/plugin_backend.h"

namespace dnnbench {

void Candidate::fail_with_current_exception() {
  try {
    throw;
  } catch (const Unsupported& refusal) {
    unsupported = refusal.what();
  } catch (const Error&) {
    build = [failure = std::current_exception()]() -> std::unique_ptr<Runner> {
      std::rethrow_exception(failure);
    };
  }
}

std::string library_path(const void* symbol) {
  Dl_info library{};
  std::error_code ignored;
  if (dladdr(symbol, &library) == 0) return {};
  return std::filesystem::weakly_canonical(library.dli_fname, ignored);
}

std::unique_ptr<Backend> load_backend(const std::string& name, const BackendOptions& options) {
  if (is_plugin_path(name)) return load_plugin(name, options);
  const auto create = reinterpret_cast<decltype(&dnnbench_create_backend)>(
      dlsym(open_module(name), "dnnbench_create_backend"));
  return std::unique_ptr<Backend>(create(name, options));
}

int count_devices(const std::string& name) {
  if (is_plugin_path(name)) return count_plugin_devices(name);
  if (!runs_on_gpus(name)) return 1;
  return reinterpret_cast<decltype(&dnnbench_count_gpus)>(
      dlsym(open_module(name), "dnnbench_count_gpus"))();
}

}  // namespace dnnbench
