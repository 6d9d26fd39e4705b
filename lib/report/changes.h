// What a comparison of two reports has found.
#pragma once

#include <array>
#include <optional>

#include "core/text.h"

namespace dnnbench {

// Gravest first.
enum class Effect : std::uint8_t { fails, inconclusive, note, improves, same };

inline constexpr std::array<std::string_view, 5> kEffectNames{"fails", "inconclusive", "note",
                                                              "improves", "same"};

constexpr std::string_view name(Effect effect) {
  return kEffectNames[static_cast<std::size_t>(effect)];
}

struct TimeChange {
  std::string role;  // "best", "default" or "best and default".
  std::string old_id;
  double old_us = 0;
  double new_us = 0;
  // New over old, with its 90% confidence interval.
  double ratio = 1;
  double low = 1;
  double high = 1;
  std::optional<double> machine;  // The same ratio for the yardstick.
  std::int64_t old_rounds = 0;
  std::int64_t new_rounds = 0;
  // These two are not stored.
  bool settled = true;  // False while more rounds could change the effect.
  bool alike = true;    // False if the machine was never in the same state for both.
};

struct Change {
  Effect effect = Effect::same;
  std::string kind;     // Such as "turned wrong" or "slower kernel"; docs/gate.md lists them.
  std::string problem;  // Empty if it concerns a whole report.
  std::string name;
  std::string algorithm;
  std::string detail;
  std::optional<TimeChange> time;
  std::string rerun;
};

}  // namespace dnnbench
