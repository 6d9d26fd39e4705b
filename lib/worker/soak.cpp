#include "worker/soak.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/heartbeat.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kReportEveryNs = 500'000'000;

using Outputs = std::map<std::size_t, std::vector<std::uint8_t>>;

Outputs download_outputs(Stage& stage, const Operator& op) {
  Outputs outputs;
  for (std::size_t i = 0; i < op.tensors().size(); ++i) {
    if (stage.tensor(i).role != Role::input)
      outputs[i] =
          download_all<std::uint8_t>(stage.device(), stage.region(i).data, stage.region(i).bytes);
  }
  return outputs;
}

std::string first_difference(const Outputs& verified, const Outputs& now, const Stage& stage) {
  for (const auto& [tensor, good] : verified) {
    const std::vector<std::uint8_t>& bad = now.at(tensor);
    const std::int64_t first = std::ranges::mismatch(good, bad).in1 - good.begin();
    if (first == std::ssize(good)) continue;
    std::int64_t bits = 0;
    for (std::size_t i = 0; i < good.size(); ++i)
      bits += std::popcount(static_cast<unsigned>(good[i] ^ bad[i]));
    const std::int64_t width = size_of(stage.tensor(tensor).type);
    return fmt::format("{} of {}, first bit {} of its element {} in memory", counted(bits, "bit"),
                       stage.tensor(tensor).name,
                       8 * (first % width) + std::countr_zero(static_cast<unsigned>(
                                                 good.begin()[first] ^ bad.begin()[first])),
                       first / width);
  }
  return "its hash changed, but a second reading finds the right bits";
}

}  // namespace

void soak(Bench& bench, Entry& entry, const Operator& op, double seconds, const Channel& channel) {
  if (bench.measure(entry, 2, 1).empty()) return;
  Stage& stage = bench.stage(entry);
  const Outputs verified = download_outputs(stage, op);
  const std::uint64_t verified_hash = stage.output_checksum();
  const DeviceInfo device = stage.device().info();
  Soak record{op.to_string(), entry.result.id, entry.result.output_hash};

  const auto report = [&] {
    keep_worst(record.worst, read_telemetry(device));

    channel.send(Reply{.soak = record});
  };
  std::int64_t reported = monotonic_ns();
  const std::int64_t end = reported + std::llround(seconds * 1e9);
  while (!record.finished) {
    const std::optional<Bench::Launch> launch = bench.relaunch(entry);
    if (!launch) return report();
    ++record.launches;
    record.busy_us += launch->microseconds;
    const bool changed = launch->hash != verified_hash;
    record.changed += changed ? 1 : 0;
    const bool is_news = changed && record.changes.size() < kKeptCorruptions;
    if (is_news) {
      const std::string fault = stage.memory_fault();
      record.changes.push_back({utc_now(), record.launches,
                                first_difference(verified, download_outputs(stage, op), stage) +
                                    (fault.empty() ? "" : "; " + fault)});
      // An input that was hit would spoil every later launch.
      stage.forget_inputs();
      entry.prepared = {};
    }
    const std::int64_t now = monotonic_ns();
    record.finished = now >= end;
    if (is_news || record.finished || now > reported + kReportEveryNs) {
      report();
      reported = now;
    }
  }
  // This also judges the inputs and the guards.
  if (entry.passed() && record.changed == 0) bench.measure(entry, 0, 1);
}

}  // namespace dnnbench
