#include "worker/laboratory.h"

#include <cblas.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "backend/catalog.h"
#include "core/heartbeat.h"
#include "core/parallel.h"

namespace dnnbench {
namespace {

// Distributions build OpenBLAS with buffers for this many callers at once.
constexpr int kMostDefaultThreads = 64;

LibraryInfo blas_info() {
  const Strings configuration = split(openblas_get_config(), ' ');
  return {configuration.at(0), fmt::format("{} ({})", configuration.at(1), openblas_get_corename()),
          library_path(reinterpret_cast<const void*>(&openblas_get_config))};
}

std::string stamp_of(const std::string& file) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0) return {};
  return fmt::format("{}@{}.{:09}", facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

std::map<std::string, std::string> influential_variables() {
  constexpr std::array kPrefixes{"CUDNN_",
                                 "CUBLAS",
                                 "ONEDNN_",
                                 "DNNL_",
                                 "OMP_",
                                 "GOMP_",
                                 "OPENBLAS_",
                                 "NVIDIA_TF32_OVERRIDE",
                                 "CUDA_VISIBLE_DEVICES",
                                 "CUDA_LAUNCH_BLOCKING"};
  std::map<std::string, std::string> variables;
  for (const char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::any_of(kPrefixes,
                            [&](const char* prefix) { return text.starts_with(prefix); })) {
      variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
  }
  return variables;
}

}  // namespace

Laboratory::Laboratory(const Settings& settings) : settings_(settings) {
  openblas_set_num_threads(1);
  set_thread_count(settings.threads > 0 ? settings.threads
                                        : std::min(thread_count(), kMostDefaultThreads));
  const BackendOptions options{settings.device,
                               settings.target.empty() ? "" : load_target(settings.target),
                               settings.check.seed, settings.workspace_limit};
  for (const std::string& name : settings.backends) {
    const Step step("", "loading " + name.substr(name.rfind('/') + 1));
    auto backend = load_backend(name, options);
    for (const auto& earlier : backends_) {
      if (earlier->name() == backend->name())
        throw InputError("two backends are named {}", quote(backend->name()));
    }
    if (Device* device = backend->device(); device != nullptr && device != &host_device()) {
      device_room_ = std::min(device_room_, device->info().memory_bytes);
    }
    if (settings.graph_launch && !backend->device()->traits().captures)
      throw InputError("--launch graph needs CUDA graphs, which the backend {} lacks",
                       backend->name());
    backends_.push_back(std::move(backend));
  }
}

Environment Laboratory::environment() const {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  Environment result{.version = DNNBENCH_VERSION,
                     .host = host.data(),
                     .cpu = host_device().info().name,
                     .threads = thread_count(),
                     .variables = influential_variables()};
  std::vector<Device*> seen;
  for (const auto& backend : backends_) {
    result.backends.push_back(backend->name());
    for (LibraryInfo& library : backend->libraries())
      result.libraries.emplace_back(std::move(library)).backend = backend->name();
    if (backend->device() == nullptr) continue;
    const auto position = std::ranges::find(seen, backend->device()) - seen.begin();
    if (position == std::ssize(seen)) {
      seen.push_back(backend->device());
      result.devices.push_back(backend->device()->info());
    }
    result.devices.begin()[position].backends.push_back(backend->name());
  }
  if (backends_.empty()) result.devices.push_back(host_device().info());
  result.libraries.push_back(blas_info());
  for (LibraryInfo& library : result.libraries) library.stamp = stamp_of(library.path);
  return result;
}

}  // namespace dnnbench
