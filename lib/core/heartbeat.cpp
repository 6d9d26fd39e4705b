#include "core/heartbeat.h"

#include <fmt/chrono.h>

#include <chrono>

namespace dnnbench {
namespace {

Heartbeat*& current() {
  static Heartbeat unshared{};
  static Heartbeat* pointer = &unshared;
  return pointer;
}

}  // namespace

Heartbeat& heartbeat() { return *current(); }

void attach_heartbeat(Heartbeat* shared) { current() = shared; }

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

Step::Step(std::string_view algorithm, std::string_view activity) {
  assign(heartbeat().algorithm, algorithm);
  assign(heartbeat().activity, activity);
  heartbeat().started_ns = monotonic_ns();
}

Step::~Step() { heartbeat().started_ns = 0; }

}  // namespace dnnbench
