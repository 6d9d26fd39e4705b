#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/dice.h"
#include "core/integer.h"

namespace dnnbench {

// Chooses which configurations to time: mostly neighbours of the fastest so far, and some at
// random, which also finds a way into spaces where few configurations are valid.
class Tuner {
 public:
  struct Point {
    std::size_t space = 0;
    Dims positions;  // In each knob's list of values.

    auto operator<=>(const Point&) const = default;
  };

  // The number of values of each knob of each space.
  Tuner(std::vector<Dims> spaces, std::uint64_t seed) : spaces_(std::move(spaces)), dice_(seed) {}

  // A point that has not come before, or nothing once none can be found.
  std::optional<Point> ask();
  // For the points that ran and were not found wrong.
  void tell(const Point& point, double microseconds);

 private:
  Point at_random();
  Point near_a_leader();

  std::vector<Dims> spaces_;
  Dice dice_;
  std::set<Point> seen_;
  std::map<std::size_t, std::pair<double, Point>> leaders_;  // The fastest of each space.
};

}  // namespace dnnbench
