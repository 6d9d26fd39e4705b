#include <dlfcn.h>

#include "backend/backend.h"
#include "backend/catalog.h"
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
  if (const std::string remedy = how_to_get(name); !remedy.empty()) {
    throw Error("this build has no {} backend; {}", name, remedy);
  }
  // Modules stay loaded until the worker exits.
  void* const module = dlopen(module_path(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    throw Error("cannot load the {} backend: {}; --library-path names the directory of a library",
                name, dlerror());
  }
  const auto create = reinterpret_cast<decltype(&dnnbench_create_backend)>(
      dlsym(module, "dnnbench_create_backend"));
  return std::unique_ptr<Backend>(create(name, options));
}

}  // namespace dnnbench
