#include "fleet/limits.h"

#include <algorithm>
#include <sstream>

#include "core/files.h"
#include "core/lines.h"
#include "fleet/judge.h"
#include "report/json.h"

namespace dnnbench {
namespace {

const Strings& figure_names() {
  static const Strings names{"gemm_f64_gflops",  "gemm_f32_gflops",  "gemm_tf32_gflops",
                             "gemm_f16_gflops",  "gemm_bf16_gflops", "copy_gb_per_s",
                             "sm_count",         "sm_clock_mhz",     "max_sm_clock_mhz",
                             "memory_clock_mhz", "power_w",          "power_limit_w",
                             "temperature_c",    "ecc_corrected",    "ecc_uncorrected"};
  return names;
}

std::map<std::string, double> figures_of(const DeviceRecord& device) {
  std::map<std::string, double> figures = device.rates;
  figures.insert(device.loaded.readings.begin(), device.loaded.readings.end());
  if (device.processors > 0) figures["sm_count"] = static_cast<double>(device.processors);
  return figures;
}

void breach(DeviceRecord& device, Effect effect, std::string kind, std::string detail) {
  device.own_reasons.push_back(
      {.effect = effect, .kind = std::move(kind), .detail = std::move(detail)});
}

}  // namespace

Limits::Limits(std::string path) : path_(std::move(path)) {
  const std::string text = read_file(path_);
  if (trim(text).starts_with('{')) {
    good_ = read_report(path_).qualification.value_or(Qualification{}).devices;
    std::erase_if(good_, [](const DeviceRecord& device) { return device.verdict != "pass"; });
    if (good_.empty())
      throw InputError("{} is not the report of a qualification that a device passed", path_);
    return;
  }
  std::istringstream input(text);
  for_each_line(input, path_, [&](std::string_view whole, const Place& place) {
    const std::string line = lower_case(trim(whole.substr(0, whole.find('#'))));
    if (line.empty()) return;
    const std::size_t sign = std::min(line.find(">="), line.find("<="));
    if (sign == std::string::npos)
      throw InputError("{}: write FIGURE >= NUMBER or FIGURE <= NUMBER", place.text());
    const std::string figure(trim(line.substr(0, sign)));
    if (std::ranges::count(figure_names(), figure) == 0)
      throw InputError("{}: unknown figure {}; {}", place.text(), quote(figure),
                       suggest(figure, figure_names()));
    bounds_.push_back({figure, line[sign] == '>',
                       parse_real(trim(line.substr(sign + 2)), place.text() + ": the limit")});
  });
  if (bounds_.empty()) throw InputError("{} holds no limit", path_);
}

void Limits::apply_bound(const Bound& bound, DeviceRecord& device) const {
  const std::map<std::string, double> figures = figures_of(device);
  const auto found = figures.find(bound.figure);
  if (found == figures.end())
    return breach(device, Effect::inconclusive, "not measured",
                  fmt::format("{} has a limit on {}", path_, bound.figure));
  if (bound.at_least ? found->second < bound.value : found->second > bound.value)
    breach(device, Effect::fails, "past a limit",
           fmt::format("{} is {:.6g}, and {} asks for at {} {:.6g}", bound.figure, found->second,
                       path_, bound.at_least ? "least" : "most", bound.value));
}

void Limits::apply_known_good(DeviceRecord& device, double tolerance) const {
  std::map<std::string, std::vector<double>> rates;
  const DeviceRecord* twin = nullptr;
  for (const DeviceRecord& good : good_) {
    if (good.name != device.name) continue;
    for (const auto& [key, rate] : good.rates) rates[key].push_back(rate);
    if (twin_key(good) == twin_key(device)) twin = &good;
  }
  if (rates.empty())
    return breach(device, Effect::inconclusive, "not measured",
                  fmt::format("{} has no {}", path_, device.name));
  for (const auto& [key, values] : rates)
    apply_bound({key, true, (1 - tolerance) * upper_median(values)}, device);
  if (twin == nullptr)
    return breach(device, Effect::note, "bits not compared",
                  path_ + " has other versions, options or another seed");
  for (const Soak& soak : device.soaks) {
    for (const Soak& good : twin->soaks) {
      if (good.problem == soak.problem && good.algorithm == soak.algorithm &&
          good.hash != soak.hash)
        device.own_reasons.push_back({Effect::fails, "other bits", soak.problem, "", soak.algorithm,
                                      "its output differs from that in " + path_});
    }
  }
}

void Limits::apply(DeviceRecord& device, double tolerance) const {
  if (device.name.empty()) return;
  for (const Bound& bound : bounds_) apply_bound(bound, device);
  if (!good_.empty()) apply_known_good(device, tolerance);
}

}  // namespace dnnbench
