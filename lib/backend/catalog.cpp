#include "backend/catalog.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "core/error.h"
#include "core/files.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

struct BuiltIn {
  std::string_view name;
  std::string_view module;
  std::string_view needs;
};

constexpr std::string_view kCudaNeeds = "install CUDA 12 or 13 and cuDNN 9, with nvcc on PATH";
constexpr std::array kBuiltIns{
    BuiltIn{"cudnn", "cuda", kCudaNeeds},
    BuiltIn{"cublas", "cuda", kCudaNeeds},
    BuiltIn{"onednn", "onednn", "install oneDNN 3, or put micromamba on PATH"},
    BuiltIn{"cpu", "cpu", "restore the missing file"},
    BuiltIn{"zoo", "zoo", "restore the missing file"},
};

const BuiltIn& find_built_in(const std::string& backend) {
  Strings names;
  for (const BuiltIn& entry : kBuiltIns) {
    if (entry.name == backend) return entry;
    names.emplace_back(entry.name);
  }
  throw InputError("unknown backend {}; {} (a plugin is given by its path, such as ./libvendor.so)",
                   quote(backend), suggest(backend, names));
}

std::string first_word(const fs::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

template <class Predicate>
bool any_entry(const fs::path& directory, Predicate matches) {
  std::error_code ignored;
  return std::ranges::any_of(
      fs::directory_iterator(directory, ignored),
      [&](const fs::directory_entry& entry) { return matches(entry.path()); });
}

bool has_nvidia_gpu() {
  const auto gpu_node = [](const fs::path& node) {
    const std::string name = node.filename();
    return name.starts_with("nvidia") && name.size() > 6 &&
           name.find_first_not_of("0123456789", 6) == std::string::npos;
  };
  const auto gpu_function = [](const fs::path& function) {
    return first_word(function / "vendor") == "0x10de" &&
           first_word(function / "class").starts_with("0x03");
  };
  return any_entry("/dev", gpu_node) || any_entry("/sys/bus/pci/devices", gpu_function);
}

}  // namespace

bool is_plugin_path(const std::string& backend) {
  return backend.find('/') != std::string::npos || backend.ends_with(".so");
}

bool runs_on_gpus(const std::string& backend) { return find_built_in(backend).module == "cuda"; }

fs::path module_path(const std::string& backend) {
  return install_root() / "lib/dnnbench" / fmt::format("{}.so", find_built_in(backend).module);
}

std::string how_to_get(const std::string& backend) {
  if (fs::exists(module_path(backend))) return {};
  return fmt::format("{}, then run scripts/build", find_built_in(backend).needs);
}

Strings default_backends() {
  if (has_nvidia_gpu()) return {"cudnn", "cublas"};
  return how_to_get("onednn").empty() ? Strings{"onednn", "cpu"} : Strings{"cpu"};
}

std::string load_target(const std::string& name) {
  if (name.ends_with(".json")) return read_file(name);
  Strings names;
  for (const auto& entry : fs::directory_iterator(data_directory() / "targets")) {
    if (entry.path().stem() == lower_case(name)) return read_file(entry.path());
    names.push_back(entry.path().stem());
  }
  throw InputError("unknown target {}; {} (or give a .json file of device properties)", quote(name),
                   suggest(name, names));
}

}  // namespace dnnbench
