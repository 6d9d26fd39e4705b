// libFuzzer's entry for each parser of ours; scripts/fuzz-parsers builds and runs it.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "exchange/npy.h"
#include "fleet/limits.h"
#include "gate/known_failures.h"
#include "import/import.h"
#include "import/readers.h"
#include "report/json.h"

namespace dnnbench {
namespace {

void require_round_trip(const std::string& line) {
  const std::string canonical = parse_problem(line).op->to_string();
  try {
    if (parse_problem(canonical).op->to_string() == canonical) return;
  } catch (const InputError& error) {
    std::fputs(error.what(), stderr);
  }
  std::abort();
}

template <auto MakeReader>
void read_with(const std::string& text) {
  Harvest harvest;
  const std::unique_ptr<Reader> reader = MakeReader(harvest);
  std::istringstream input(text);
  for_each_line(input, "log",
                [&](std::string_view line, const Place& place) { reader->read(line, place); });
  reader->finish();
  for (const ProblemLine& line : harvest.suite().lines) require_round_trip(line.text);
}

std::string as_file(const std::string& text) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, text.data(), text.size(), 0) != std::ssize(text))
    std::abort();
  return fmt::format("/proc/self/fd/{}", file);
}

void read_problems(const std::string& text) {
  std::istringstream input(text);
  for (const ProblemLine& line : read_suite(input, "suite").lines) require_round_trip(line.text);
}

const std::map<std::string, void (*)(const std::string&)>& parsers() {
  static const std::map<std::string, void (*)(const std::string&)> all{
      {"suite", read_problems},
      {"cudnn", read_with<cudnn_reader>},
      {"cublaslt", read_with<cublaslt_reader>},
      {"onednn", read_with<onednn_reader>},
      {"xla", read_with<xla_reader>},
      {"pytorch", read_with<pytorch_reader>},
      {"miopen", read_with<miopen_reader>},
      {"benchdnn", read_with<benchdnn_batch_reader>},
      {"known-failures", [](const std::string& text) { read_known_failures(as_file(text)); }},
      {"limits", [](const std::string& text) { const Limits limits(as_file(text)); }},
      {"npy", [](const std::string& text) { read_npy(as_file(text), {2, 3}); }},
      {"report", [](const std::string& text) { report_json(read_report(as_file(text))); }}};
  return all;
}

}  // namespace
}  // namespace dnnbench

// NOLINTNEXTLINE(misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto parse = dnnbench::parsers().at(std::getenv("PARSER"));
  try {
    parse({data, size});
  } catch (const dnnbench::InputError&) {
    return 0;
  }
  return 0;
}
