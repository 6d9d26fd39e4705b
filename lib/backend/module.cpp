#include "backend/module.h"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>

#include "backend/catalog.h"
#include "core/error.h"

namespace dnnbench {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// An active environment comes first, and then each one whose programs are on the PATH.
Strings prefixes() {
  Strings all{variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), variable("CUDA_HOME")};
  for (const std::string& directory : split(variable("PATH"), ':'))
    all.push_back(directory.empty() ? "" : directory + "/..");
  all.insert(all.end(), {variable("HOME") + "/.local", "/usr/local/cuda"});
  std::erase_if(all, [](const std::string& prefix) { return !prefix.starts_with('/'); });
  return all;
}

std::string find_library(const std::string& name) {
  for (const std::string& prefix : prefixes()) {
    const std::string pattern =
        fmt::format("{}/{{lib,lib64,lib/python3*/*-packages/nvidia/*/lib}}/{}", prefix, name);
    glob_t found{};
    std::string path =
        glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0 ? found.gl_pathv[0] : "";
    globfree(&found);
    if (!path.empty()) return path;
  }
  return {};
}

// A library that is loaded already satisfies whoever asks for its name.
void* open_with_dependencies(const std::string& path, Strings& sought) {
  for (;;) {
    if (void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    const std::string complaint = dlerror();
    const std::string lacking = complaint.substr(0, complaint.find(':'));
    const std::string found = std::ranges::count(sought, lacking) == 0 ? find_library(lacking) : "";
    if (found.empty()) throw Error("{}", complaint);
    sought.push_back(lacking);
    open_with_dependencies(found, sought);
  }
}

}  // namespace

void* open_module(const std::string& backend) {
  if (const std::string remedy = how_to_get(backend); !remedy.empty())
    throw Error("this build has no {} backend; {}", backend, remedy);
  try {
    Strings sought;
    return open_with_dependencies(module_path(backend), sought);
  } catch (const Error& error) {
    throw Error("cannot load the {} backend: {}; --library-path names the directory of a library",
                backend, error.what());
  }
}

}  // namespace dnnbench
