// One build of a library, as a side of `dnnbench ab` loads it.
#pragma once

#include <filesystem>
#include <map>

#include "run/session.h"

namespace dnnbench {

class LibraryBuild {
 public:
  // The libraries lie in `directory`, or in its lib or lib64. Throws InputError.
  LibraryBuild(std::string option, const std::filesystem::path& directory);

  // With this build first on the library path, and in place of any plugin of the same file name.
  Settings applied_to(Settings settings) const;

  // The backends whose own library or plugin file came from this build.
  Strings backends_in(const Environment& environment) const;

  // Those of the files that are this build's. Throws InputError if the worker has taken another
  // copy of a library that the build has.
  Strings own_among(const Strings& loaded) const;

  bool holds(const std::string& file) const;

 private:
  std::string label_;
  Strings directories_;
  std::multimap<std::string, std::string> files_;  // Real paths, by the name up to ".so".
};

}  // namespace dnnbench
