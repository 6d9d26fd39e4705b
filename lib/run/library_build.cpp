#include "run/library_build.h"

#include <algorithm>

#include "backend/catalog.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

// Empty unless it is named like a shared library.
std::string stem_of(const fs::path& file) {
  const std::string name = file.filename().string() + ".";
  const std::size_t end = name.find(".so.");
  return end == std::string::npos ? "" : name.substr(0, end);
}

// Prefixes bundle these, but they are not the build under test.
bool is_runtime(const std::string& file) {
  const Strings stems{"libgcc_s",    "libstdc++",   "libgomp",
                      "libquadmath", "libgfortran", "libatomic"};
  return std::ranges::count(stems, stem_of(file)) > 0;
}

}  // namespace

LibraryBuild::LibraryBuild(std::string option, const fs::path& directory)
    : label_(fmt::format("{} {}", option, directory.string())) {
  if (directory.empty())
    throw InputError("'dnnbench ab' needs {} DIR, the directory of a build of the library", option);
  if (!fs::is_directory(directory)) throw InputError("{} is not a directory", label_);
  std::error_code ignored;
  for (const fs::path& place : {directory, directory / "lib", directory / "lib64"}) {
    const std::size_t before = files_.size();
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (!stem_of(entry).empty())
        files_.emplace(stem_of(entry), fs::weakly_canonical(entry, ignored));
    }
    if (files_.size() > before) directories_.push_back(place);
  }
  if (files_.empty())
    throw InputError("{} holds no shared library, nor do its lib and lib64", label_);
}

Settings LibraryBuild::applied_to(Settings settings) const {
  settings.library_path.insert(settings.library_path.begin(), directories_.begin(),
                               directories_.end());
  for (std::string& backend : settings.backends) {
    const auto beside = std::ranges::find_if(directories_, [&](const fs::path& place) {
      return fs::exists(place / fs::path(backend).filename());
    });
    if (is_plugin_path(backend) && beside != directories_.end())
      backend = *beside / fs::path(backend).filename();
  }
  return settings;
}

bool LibraryBuild::holds(const std::string& file) const {
  std::error_code ignored;
  const auto [first, last] = files_.equal_range(stem_of(file));
  return std::any_of(
      first, last, [&](const auto& entry) { return fs::equivalent(entry.second, file, ignored); });
}

Strings LibraryBuild::backends_in(const Environment& environment) const {
  Strings names;
  for (const LibraryInfo& library : environment.libraries) {
    if (!library.backend.empty() && holds(library.path)) names.push_back(library.backend);
  }
  return names;
}

Strings LibraryBuild::own_among(const Strings& loaded) const {
  Strings own;
  for (const std::string& file : loaded) {
    if (holds(file)) own.push_back(file);
  }
  for (const std::string& file : loaded) {
    const auto rival = files_.find(stem_of(file));
    const auto is_same_library = [&](const std::string& other) {
      return stem_of(other) == stem_of(file);
    };
    if (rival != files_.end() && std::ranges::none_of(own, is_same_library))
      throw InputError(
          "{} has {}, but the worker loaded {}; its version or its name may not be the one that "
          "dnnbench was built for",
          label_, rival->second, file);
  }
  if (std::ranges::all_of(own, is_runtime))
    throw InputError(
        "{} holds none of the libraries that these backends load; name them with --backend",
        label_);
  return own;
}

}  // namespace dnnbench
