#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dnnbench {

// Findings come first, gravest first.
enum class Status : std::uint8_t {
  wrong,
  imprecise,
  crashed,
  timeout,
  error,
  pass,
  unchecked,
  skipped,
  unsupported
};

inline constexpr std::array<std::string_view, 9> kStatusNames{
    "wrong", "imprecise", "crashed", "timeout",    "error",
    "pass",  "unchecked", "skipped", "unsupported"};

constexpr std::string_view name(Status status) {
  return kStatusNames[static_cast<std::size_t>(status)];
}
constexpr bool is_finding(Status status) { return status < Status::pass; }

// The worst of a probe's launches. Shares are of the allowance, so above 1 fails.
struct ProbeRecord {
  std::string name;
  int launches = 0;
  bool exact = false;
  double used = 0;
  double bias = 0;
  double rms = 0;  // Of error over its modelled deviation; a diagnostic only.
};

// Where the errors lie, with the tensor seen as a matrix. A digit per cell, from 0 for no error to
// 9 for the most.
struct ErrorGrid {
  std::string row_axes;
  std::string column_axes;
  std::vector<std::int64_t> shape;  // The tensor's.
  std::vector<std::string> rows;
};

struct Mismatch {
  std::string probe;
  std::string tensor;
  std::int64_t compared = 0;
  std::int64_t wrong = 0;
  std::int64_t unwritten = 0;
  std::vector<std::int64_t> coordinate;  // Of the worst element.
  double got = 0;
  std::optional<double> expected;  // Unknown if a scan of a huge output found it.
  double allowed = 0;
  std::string where;
  std::optional<ErrorGrid> map;
};

struct CheckRecord {
  std::vector<ProbeRecord> probes;
  std::int64_t elements = 0;
  std::int64_t elements_compared = 0;  // The rest were scanned for poison, NaN and infinity.
  double term_coverage = 1;            // The share of the terms that an exact probe saw.
  std::optional<bool> repeats_identical;
  std::optional<Mismatch> mismatch;
  std::string caveat;        // What a pass leaves open.
  std::string behaves_like;  // Looser arithmetic than it declared, if that explains its results.
};

struct Verdict {
  Status status = Status::unchecked;
  std::string reason;
  CheckRecord check;
};

}  // namespace dnnbench
