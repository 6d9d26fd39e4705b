#include "import/import.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "core/files.h"
#include "import/readers.h"
#include "import/scan.h"

namespace dnnbench {
namespace {

constexpr const char* kStandardInput = "(standard input)";

class LogReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    return std::ranges::any_of(readers_,
                               [&](const auto& reader) { return reader->read(line, place); });
  }
  void finish() override {
    for (const auto& reader : readers_) reader->finish();
  }

 private:
  std::array<std::unique_ptr<Reader>, 7> readers_{
      cudnn_reader(harvest_),           onednn_reader(harvest_),
      cublaslt_reader(harvest_),        xla_reader(harvest_),
      miopen_reader(harvest_),          pytorch_reader(harvest_),
      benchdnn_command_reader(harvest_)};
};

bool starts_suite(std::string_view line) {
  const std::string family = lower_case(until(line, " \t"));
  const std::string_view shape = trim(line.substr(family.size()));
  return std::ranges::count(families(), family, &Family::name) > 0 && shape.size() > 1 &&
         std::isdigit(static_cast<unsigned char>(shape[1])) != 0;
}

// Docker's builder begins a line with its step and its time, "#8 1.25 ", which looks like a
// comment.
std::string_view after_build_step(std::string_view line) {
  const auto is_number = [](std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789.") == std::string_view::npos;
  };
  if (!line.starts_with('#') || !is_number(until(line.substr(1), " "))) return {};
  return is_number(until(after(line, " "), " ")) ? after(after(line, " "), " ") : "";
}

void harvest_suite_line(std::string_view line, const Place& place, Harvest& harvest) {
  harvest.take(line, place, Use::executed,
               [&](Reading& reading) { reading.problems.emplace_back(line); });
}

// The first line that is no comment tells the format. Returns it.
ProblemLine read_any(std::istream& input, const std::string& label, Harvest& harvest,
                     const LineHandler& take_suite_line) {
  ProblemLine first;
  const std::unique_ptr<Reader> log = log_reader(harvest);
  std::unique_ptr<Reader> batch;
  bool is_suite = false;
  for_each_line(input, label, [&](std::string_view line, const Place& place) {
    if (batch) return void(batch->read(line, place));
    if (const std::string_view rest = after_build_step(line); !rest.empty() && !is_suite)
      return void(log->read(rest, place));
    const bool is_log = !first.text.empty() && !is_suite;
    if (is_log && log->read(line, place)) return;
    const std::string_view text = trim(without_comment(line));
    if (text.empty()) return;
    if (is_log) return starts_suite(text) ? harvest_suite_line(text, place, harvest) : void();
    if (first.text.empty()) {
      first = {std::string(text), place.text()};
      is_suite = starts_suite(text);
      if (starts_benchdnn_batch(text)) batch = benchdnn_batch_reader(harvest);
    }
    is_suite ? take_suite_line(text, place) : void((batch ? batch : log)->read(line, place));
  });
  (batch ? batch : log)->finish();
  return first;
}

std::ifstream open_file(const std::filesystem::path& path, const std::string& label,
                        const std::string& hint = "") {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw InputError("{} is a directory", label);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("{}: {}{}", label, std::strerror(errno), hint);
  return file;
}

}  // namespace

std::unique_ptr<Reader> log_reader(Harvest& harvest) {
  return std::make_unique<LogReader>(harvest);
}

void import_stream(std::istream& input, const std::string& label, Harvest& harvest) {
  const std::int64_t earlier = harvest.records();
  read_any(input, label, harvest, [&](std::string_view line, const Place& place) {
    harvest_suite_line(line, place, harvest);
  });
  if (harvest.records() == earlier)
    harvest.refuse({label, 1},
                   "no record of a problem was found; docs/import.md lists the formats");
}

void import_file(const std::string& name, Harvest& harvest) {
  if (name == "-") return import_stream(std::cin, kStandardInput, harvest);
  std::ifstream file = open_file(name, quote(name));
  import_stream(file, name, harvest);
}

Suite read_suite(std::istream& input, const std::string& label) {
  Harvest harvest;
  Suite suite;
  const ProblemLine first =
      read_any(input, label, harvest, [&](std::string_view line, const Place& place) {
        if (suite.lines.size() == kMostProblems)
          throw InputError("{}: there are over {} problems", place.text(), kMostProblems);
        suite.lines.push_back({std::string(line), place.text()});
      });
  if (harvest.records() > 0) {
    Suite logged = harvest.suite();
    logged.lines.insert(logged.lines.end(), suite.lines.begin(), suite.lines.end());
    return logged;
  }
  if (first.text.empty()) throw InputError("{}: the suite holds no problems", label);
  // It was no log after all, so that line has an error to tell.
  if (suite.lines.empty()) suite.lines.push_back(first);
  return suite;
}

Suite load_suite(const std::string& name) {
  if (name == "-") return read_suite(std::cin, kStandardInput);
  const Strings built_in = built_in_suites();
  std::filesystem::path path = name;
  if (std::ranges::count(built_in, name) > 0) {
    path = built_in_suite_path(name);
    std::error_code ignored;
    if (std::filesystem::is_regular_file(name, ignored) && read_file(name) != read_file(path))
      throw InputError("--suite {0} is both a built-in suite and a file here; write ./{0} or {1}",
                       name, path.string());
  }
  std::ifstream file = open_file(path, "--suite " + quote(name),
                                 "; as for built-in suites, " + suggest(name, built_in));
  return read_suite(file, name);
}

}  // namespace dnnbench
