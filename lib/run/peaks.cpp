#include "run/peaks.h"

#include <cmath>
#include <set>

#include "run/session.h"

namespace dnnbench {

Settings peak_settings(const Settings& settings) {
  return {.backends = settings.backends,
          .library_path = settings.library_path,
          .device = settings.device,
          .threads = settings.threads,
          .algos = {"default"},
          .timeout_seconds = settings.timeout_seconds,
          .check = {.repeat = 1, .reference_gflop = 2},
          .race = {0.01}};
}

Problem peak_product(const Environment& environment, const std::string& type) {
  // Enough work to occupy the device, in some milliseconds.
  const std::int64_t size = environment.devices.front().is_host
                                ? 256 * std::llround(2.5 * std::cbrt(environment.threads))
                                : 4096;
  // GPUs run 8-bit products fast only in this form.
  std::string output = type.starts_with("f8") ? ",tb,out=bf16" : "";
  if (type == "i8") output = ",tb,out=i32";
  return parse_problem(fmt::format("matmul m{0}n{0}k{0},{1}{2}", size, type, output));
}

Problem peak_copy(const Environment& environment) {
  return parse_problem(
      fmt::format("transform c{}", environment.devices.front().is_host ? 16 << 20 : 64 << 20));
}

Peaks measure_peaks(const Settings& settings, const std::vector<ProblemResult>& results) {
  Session session(peak_settings(settings));
  Peaks peaks{.copy_gb_per_s = session.copy_rate(peak_copy(session.environment()))};
  std::set<std::string> types;
  for (const ProblemResult& result : results) {
    if (!result.best.empty() && !result.problem.op->is_memory_bound())
      types.insert(peak_type(result.problem.op->types));
  }
  for (const std::string& type : types) {
    const ProblemResult result = session.run(peak_product(session.environment(), type));
    if (const Timing* time = result.time_of(result.best))
      peaks.gflop_per_s[type] = result.problem.op->flops() / time->estimate.median / 1e3;
  }
  return peaks;
}

}  // namespace dnnbench
