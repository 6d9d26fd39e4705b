#include "ops/suite.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "core/files.h"

namespace dnnbench {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;

// Accepts LF, CRLF and CR, and stops early in a file that has no line ends.
bool read_line(std::streambuf& input, std::string& line) {
  line.clear();
  for (int next = input.sbumpc(); next != EOF; next = input.sbumpc()) {
    if (next == '\r' && input.sgetc() == '\n') input.sbumpc();
    if (next == '\r' || next == '\n' || line.size() > kLongestLine) return true;
    line.push_back(static_cast<char>(next));
  }
  return !line.empty();
}

// Editors and web pages add byte-order marks, zero-width spaces and no-break spaces.
void replace_invisible(std::string& line) {
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xe2\x80\x8b", "\xc2\xa0"}) {
    for (std::size_t at = 0; (at = line.find(mark, at)) != std::string::npos;) {
      line.replace(at, mark.size(), mark.size() == 2 ? " " : "");
    }
  }
}

// A '#' within a name is part of the name.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const std::size_t field = line.rfind(',', at) + 1;
    const bool in_name = lower_case(trim(line.substr(field, at - field))).starts_with("name");
    if (!in_name || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

}  // namespace

std::vector<ProblemLine> read_lines(std::istream& input, const std::string& label) {
  std::vector<ProblemLine> lines;
  std::string line;
  for (std::int64_t number = 1; read_line(*input.rdbuf(), line); ++number) {
    const std::string origin = fmt::format("{}:{}", label, number);
    if (line.find('\0') != std::string::npos) {
      throw InputError("{}: the file is UTF-16 or binary; save it as UTF-8 text", origin);
    }
    if (line.size() > kLongestLine) throw InputError("{}: the line is longer than 1 MiB", origin);
    replace_invisible(line);
    if (!trim(line).empty()) lines.push_back({std::string(trim(line)), origin});
  }
  return lines;
}

std::vector<ProblemLine> read_suite(std::istream& input, const std::string& label) {
  std::vector<ProblemLine> lines = read_lines(input, label);
  for (ProblemLine& line : lines) line.text = std::string(trim(without_comment(line.text)));
  std::erase_if(lines, [](const ProblemLine& line) { return line.text.empty(); });
  if (lines.empty()) throw InputError("{}: the suite holds no problems", label);
  return lines;
}

Strings built_in_suites() {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(data_directory() / "problems")) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<ProblemLine> load_suite(const std::string& name) {
  if (name == "-") return read_suite(std::cin, "(standard input)");
  const Strings built_in = built_in_suites();
  std::filesystem::path path = name;
  std::error_code ignored;
  const bool directory = std::filesystem::is_directory(path, ignored);
  if (std::ranges::find(built_in, name) != built_in.end()) {
    if (!directory && std::filesystem::exists(path, ignored)) {
      const std::filesystem::path installed = data_directory() / "problems" / name;
      if (read_file(path) != read_file(installed)) {
        throw InputError("--suite {0} is both a built-in suite and a file here; write ./{0} or {1}",
                         name, installed.string());
      }
    }
    path = data_directory() / "problems" / name;
  } else if (directory) {
    throw InputError("--suite {} is a directory", quote(name));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError("--suite {}: {}; as for built-in suites, {}", quote(name),
                     std::strerror(errno), suggest(name, built_in));
  }
  return read_suite(file, name);
}

}  // namespace dnnbench
