// The record of `dnncheck qualify`, for one host or for a fleet.
#pragma once

#include "backend/telemetry.h"
#include "report/changes.h"

namespace dnnbench {

// An output whose bits were not those of the verified one.
struct Corruption {
  std::string time;  // UTC.
  std::int64_t launch = 0;
  std::string place;
};

// One verified, deterministic algorithm, launched again and again.
struct Soak {
  std::string problem;
  std::string algorithm;
  std::string hash;  // Of the verified output.
  std::int64_t launches = 0;
  double busy_us = 0;  // Their total duration.
  bool finished = false;
  std::int64_t changed = 0;
  std::vector<Corruption> changes;  // The first few.
  Telemetry worst;
  std::string rerun;
  std::string evidence;
};

inline constexpr std::size_t kKeptCorruptions = 8;
inline constexpr std::string_view kCorrupted = "silent corruption";  // A failure's status.

struct Failure {
  std::string problem;
  std::string algorithm;
  std::string status;
  std::string reason;
  std::string known_failure;
  std::int64_t position = 0;  // Every device with the same plan takes the problems in one order.
  std::string rerun;
  std::string evidence;  // A directory, relative to the report's.
};

struct DeviceRecord {
  std::string host;
  int index = 0;
  std::string name;      // Empty if it is missing or cannot be opened.
  std::string software;  // Its driver and libraries.
  std::string plan;      // The level, the seed and a digest of the problems and the selection.
  std::int64_t processors = 0;
  std::string started;
  std::string error;
  bool complete = false;
  std::int64_t problems = 0;
  std::int64_t answered = 0;  // Those of the suites on which an algorithm passed or failed.
  std::int64_t passes = 0;
  std::vector<Failure> failures;
  std::vector<Soak> soaks;
  std::map<std::string, double> rates;  // Higher is better.
  Telemetry before;
  Telemetry loaded;  // The worst readings.
  Telemetry after;
  std::vector<Change> own_reasons;  // Those that its peers do not bear on, such as a limit.

  // These follow from all the rest, and from its peers.
  std::string verdict;  // pass, fail, library, missing or "no verdict".
  Strings reasons;
  std::optional<double> speed;  // Its lowest rate, as a share of the median of its kind.

  std::string label() const { return host + ":" + std::to_string(index); }
};

struct Qualification {
  double tolerance = 0;  // How far a rate may lie below its peers' or a known-good one.
  std::vector<DeviceRecord> devices;
  std::vector<Change> changes;  // Gravest first. A device's have its label as their name.
};

}  // namespace dnnbench
