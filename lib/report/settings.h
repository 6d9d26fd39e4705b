#pragma once

#include <cstdint>
#include <string>

#include "backend/device.h"
#include "check/options.h"
#include "core/text.h"
#include "ops/operator.h"
#include "timing/race.h"

namespace dnnbench {

enum class Mode : std::uint8_t { list, check, bench };

struct Settings {
  Mode mode = Mode::bench;
  Strings backends;
  Strings library_path;
  std::string target;
  int device = 0;
  int threads = 0;  // 0 for every CPU that the process may use.
  Strings algos;
  Strings excludes;
  bool deterministic = false;
  std::int64_t workspace_limit = std::int64_t{4} << 30;
  double timeout_seconds = 120;
  CheckOptions check;
  std::string inputs;  // A directory of the user's tensors.
  Cache cache = Cache::warm;
  bool graph_launch = false;
  RaceOptions race;
  int rounds = 1;             // Worker processes that time the best and the default.
  double search_seconds = 0;  // Per problem.
  std::string plans;          // A file of plans to replay.
};

// True if a pattern of --algo or --exclude matches the whole id, or the name after its slash.
bool matches(const std::string& pattern, const std::string& id);

// dnncheck repeats each launch so that it can compare bits.
constexpr int default_repeat(Mode mode) { return mode == Mode::check ? 3 : 1; }

// The shell command that runs one algorithm of one problem again under these settings.
std::string rerun_command(const Settings& settings, const Operator& op, const std::string& backend,
                          const std::string& algorithm);

}  // namespace dnnbench
