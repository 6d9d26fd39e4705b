#include "timing/tuner.h"

#include <algorithm>

namespace dnnbench {
namespace {

// With this many draws, an untried point of a small space is all but sure to come up.
constexpr int kMostDraws = 20'000;

}  // namespace

Tuner::Point Tuner::at_random() {
  Point point{static_cast<std::size_t>(dice_.between(0, std::ssize(spaces_) - 1))};
  for (const std::int64_t count : spaces_[point.space])
    point.positions.push_back(dice_.between(0, count - 1));
  return point;
}

Tuner::Point Tuner::near_a_leader() {
  // Each space gets turns, since its leader may be far from its own best.
  const auto leader = dice_.chance(50)
                          ? std::ranges::min_element(
                                leaders_, {}, [](const auto& entry) { return entry.second.first; })
                          : std::next(leaders_.begin(), dice_.between(0, std::ssize(leaders_) - 1));
  Point point = leader->second.second;
  const Dims& counts = spaces_[point.space];
  for (bool more = !counts.empty(); more; more = dice_.chance(25)) {
    const auto knob = static_cast<std::size_t>(dice_.between(0, std::ssize(counts) - 1));
    const std::int64_t step = dice_.chance(50) ? 1 : -1;
    std::int64_t& position = point.positions[knob];
    position = dice_.chance(50) ? std::clamp<std::int64_t>(position + step, 0, counts[knob] - 1)
                                : dice_.between(0, counts[knob] - 1);
  }
  return point;
}

std::optional<Tuner::Point> Tuner::ask() {
  for (int draw = 0; draw < kMostDraws && !spaces_.empty(); ++draw) {
    Point point = leaders_.empty() || dice_.chance(15) ? at_random() : near_a_leader();
    if (seen_.insert(point).second) return point;
  }
  return std::nullopt;
}

void Tuner::tell(const Point& point, double microseconds) {
  const auto [leader, fresh] = leaders_.try_emplace(point.space, microseconds, point);
  if (microseconds < leader->second.first) leader->second = {microseconds, point};
}

}  // namespace dnnbench
