// A qualification's devices, as the rows that every form of a report shows.
#include <algorithm>

#include "render/summary.h"

namespace dnnbench {
namespace {

std::string figure(const std::map<std::string, double>& figures,
                   std::initializer_list<const char*> keys) {
  const auto* const key =
      std::ranges::find_if(keys, [&](const char* one) { return figures.contains(one); });
  return key != keys.end() ? fmt::format("{:.0f}", figures.at(*key)) : "";
}

}  // namespace

std::vector<Strings> device_rows(const Qualification& qualification) {
  std::vector<Strings> rows{{"device", "verdict", "reasons", "model", "checks", "launches",
                             "of median", "f32 GFLOP/s", "bf16 GFLOP/s", "GB/s", "max C", "max W"}};
  for (const DeviceRecord& device : qualification.devices) {
    std::int64_t launches = 0;
    for (const Soak& soak : device.soaks) launches += soak.launches;
    const auto if_opened = [&](std::int64_t count) {
      return device.name.empty() ? "" : std::to_string(count);
    };
    rows.push_back(
        {device.label(), device.verdict,
         device.verdict == "missing" ? "" : join(device.reasons, ", "), device.name,
         if_opened(device.passes), if_opened(launches),
         device.speed ? fmt::format("{:.1f}%", 100 * device.speed.value_or(0)) : "",
         figure(device.rates, {"gemm_f32_gflops"}), figure(device.rates, {"gemm_bf16_gflops"}),
         figure(device.rates, {"copy_gb_per_s"}), figure(device.loaded.readings, {"temperature_c"}),
         figure(device.loaded.readings, {"power_w"})});
  }
  for (std::size_t column = rows.front().size(); column-- > 0;) {
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](const Strings& row) { return !row[column].empty(); }))
      continue;
    for (Strings& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
  std::stable_partition(rows.begin() + 1, rows.end(),
                        [](const Strings& row) { return row.size() > 1 && row[1] != "pass"; });
  return rows;
}

std::string device_counts(const Qualification& qualification) {
  Strings parts;
  for (const auto& [verdict, words] : {std::pair{"fail", "fail"},
                                       {"missing", "missing"},
                                       {"library", "with a library's fault alone"},
                                       {"no verdict", "without a verdict"},
                                       {"pass", "pass"}}) {
    if (const auto count =
            std::ranges::count(qualification.devices, verdict, &DeviceRecord::verdict);
        count > 0)
      parts.push_back(fmt::format("{} {}", count, words));
  }
  return fmt::format("{}: {}", counted(std::ssize(qualification.devices), "device"),
                     join(parts, ", "));
}

Strings qualification_lines(const Qualification& qualification) {
  Strings lines;
  for (const DeviceRecord& device : qualification.devices) {
    if (device.name.empty()) continue;
    add_missing(lines, {fmt::format("{}; {}; level {}", device.name, device.software,
                                    device.plan.substr(0, device.plan.find(", problems")))});
    if (!device.before.absent.empty())
      add_missing(lines, {"No telemetry: " + device.before.absent});
  }
  if (std::ranges::none_of(qualification.devices,
                           [](const DeviceRecord& one) { return one.speed.has_value(); }))
    lines.emplace_back("No two devices are alike, so only --limits can judge speed");
  return lines;
}

}  // namespace dnnbench
