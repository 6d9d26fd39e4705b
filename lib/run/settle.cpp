#include "run/settle.h"

#include <numeric>
#include <thread>

#include "core/heartbeat.h"
#include "gate/compare.h"
#include "gate/speed.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

// Of --rounds. Pairs sharpen a comparison without end, but a baseline's own noise stays.
constexpr std::int64_t kMostPairedRounds = 25;
constexpr std::int64_t kMostUnpairedRounds = 6;
// A shared machine keeps its threads near or far for some tens of seconds.
constexpr std::int64_t kPatienceNs = 60'000'000'000;
constexpr std::chrono::milliseconds kPause{300};

enum class Need : std::uint8_t { nothing, other_state, rounds };

Need need_of(const Change& change, const GateOptions& options, std::int64_t rounds) {
  if (!change.time) return Need::nothing;
  const TimeChange& time = *change.time;
  // Nothing fails on the word of the first workers alone.
  if (change.effect == Effect::fails && time.new_rounds < 2 * rounds) return Need::rounds;
  if (time.settled) return Need::nothing;
  if (!time.alike) return Need::other_state;
  return time.new_rounds < rounds * (options.paired ? kMostPairedRounds : kMostUnpairedRounds)
             ? Need::rounds
             : Need::nothing;
}

}  // namespace

void settle(const Report& old, const Report& now, const GateOptions& options,
            const std::function<void(const std::vector<std::size_t>&)>& measure) {
  const auto baseline = index_results(old, "the baseline");
  const std::int64_t rounds = std::max(now.settings.rounds, 4);
  const std::int64_t deadline = monotonic_ns() + kPatienceNs;
  std::vector<std::size_t> suspects(now.results.size());
  std::iota(suspects.begin(), suspects.end(), 0);
  for (std::int64_t turn = 0; !interrupted(); ++turn) {
    const std::int64_t comparisons = count_comparisons(now);
    const bool patient = monotonic_ns() < deadline;
    Need most = Need::nothing;
    std::erase_if(suspects, [&](std::size_t i) {
      const auto before = baseline.find(now.results[i].problem.op->to_string());
      if (before == baseline.end()) return true;
      Need need = Need::nothing;
      for (const Change& change :
           speed_changes(*before->second, now.results[i], options, comparisons))
        need = std::max(need, need_of(change, options, rounds));
      most = std::max(most, need);
      return need == Need::nothing || (need == Need::other_state && !patient);
    });
    if (suspects.empty() || (!patient && turn >= kMostPairedRounds * rounds)) return;
    if (most == Need::other_state) std::this_thread::sleep_for(kPause);
    measure(suspects);
  }
}

}  // namespace dnnbench
