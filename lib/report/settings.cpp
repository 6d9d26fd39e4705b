#include "report/settings.h"

#include <fnmatch.h>

namespace dnnbench {

bool matches(const std::string& pattern, const std::string& id) {
  return fnmatch(pattern.c_str(), id.c_str(), 0) == 0 ||
         fnmatch(pattern.c_str(), id.c_str() + id.find('/') + 1, 0) == 0;
}

std::string rerun_command(const Settings& settings, const Operator& op, const std::string& backend,
                          const std::string& algorithm) {
  std::string command = settings.mode == Mode::check ? "dnncheck" : "dnnbench";
  const auto add = [&](std::string_view option, const auto& value) {
    command += fmt::format(" --{} {}", option, shell_word(fmt::format("{}", value)));
  };
  const auto add_unless = [&](std::string_view option, const auto& value, const auto& usual) {
    if (value != usual) add(option, value);
  };
  add(op.family(), op.spec());
  add("backend", backend);
  if (!algorithm.empty()) add("algo", algorithm);

  const Settings usual;
  for (const std::string& directory : settings.library_path) add("library-path", directory);
  add_unless("device", settings.device, usual.device);
  add_unless("threads", settings.threads, usual.threads);
  add_unless("workspace-limit", settings.workspace_limit, usual.workspace_limit);
  add_unless("timeout", settings.timeout_seconds, usual.timeout_seconds);
  add_unless("seed", settings.check.seed, usual.check.seed);
  add_unless("repeat", settings.check.repeat, default_repeat(settings.mode));
  add_unless("reference-budget", settings.check.reference_gflop, usual.check.reference_gflop);
  add_unless("inputs", settings.inputs, usual.inputs);
  add_unless("max-time", settings.race.budget_seconds, usual.race.budget_seconds);
  if (settings.cache == Cache::cold) add("cache", "cold");
  if (settings.graph_launch) add("launch", "graph");
  add_unless("plans", settings.plans, usual.plans);
  if (settings.check.misalign) command += " --align";
  return command;
}

}  // namespace dnnbench
