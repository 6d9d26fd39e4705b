// Results as they arrive, one line of JSON each, so that a killed run can go on.
#pragma once

#include <filesystem>

#include "report/record.h"

namespace dnnbench {

inline constexpr int kJournalSchema = 1;

struct JournalContents {
  Report report;           // Incomplete.
  std::string workload;    // A digest of the problems that were asked for.
  std::size_t intact = 0;  // Bytes, without a last line that was cut short.
};

bool is_journal(std::string_view text);
// Throws InputError.
JournalContents parse_journal(const std::string& text);

std::string workload_digest(const std::vector<Problem>& problems);

// Empty if they are equal, and otherwise the first setting that is not.
std::string first_difference(const Settings& before, const Settings& now);

class Journal {
 public:
  // Locks the file, and creates it if need be. Throws InputError if another run holds it.
  explicit Journal(std::filesystem::path path);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  const std::filesystem::path& path() const { return path_; }

  // Keeps only the first `bytes` of the file; with none, it starts with the report's head.
  void start(const Report& report, const std::string& workload, std::size_t bytes);
  // It replaces the algorithms of the same ids in the problem's earlier entries.
  void add(const ProblemResult& result);
  // Once the results are safe elsewhere.
  void remove() const;

 private:
  void append(std::string line) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace dnnbench
