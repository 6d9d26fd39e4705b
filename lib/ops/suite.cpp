#include "ops/suite.h"

#include <algorithm>

#include "core/files.h"

namespace dnnbench {

// A '#' within a name is part of the name.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const std::size_t field = line.rfind(',', at) + 1;
    const bool in_name = lower_case(trim(line.substr(field, at - field))).starts_with("name");
    if (!in_name || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

Strings built_in_suites() {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(data_directory() / "problems")) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::filesystem::path built_in_suite_path(const std::string& name) {
  return data_directory() / "problems" / name;
}

}  // namespace dnnbench
