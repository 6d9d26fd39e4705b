// What a worker is doing, in memory that its supervisor shares. The supervisor reads it to
// time out a step and to blame a crash, and the worker pays no system call to keep it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace dnnbench {

struct Heartbeat {
  struct Buffer {
    std::array<char, 16> name;
    std::uintptr_t begin;
    std::uintptr_t end;
  };

  std::atomic<std::int64_t> started_ns;  // 0 outside a step.
  std::array<char, 256> algorithm;
  std::array<char, 48> activity;
  std::array<char, 512> last_words;  // Why the worker gave up, if it could say.
  std::uintptr_t fault_address;
  std::array<Buffer, 32> buffers;  // To say which buffer a fault address is next to.
};

// A private one until attach_heartbeat() is called.
Heartbeat& heartbeat();
void attach_heartbeat(Heartbeat* shared);
std::int64_t monotonic_ns();
// As 2027-01-31T23:59:59Z.
std::string utc_now();

template <std::size_t Size>
void assign(std::array<char, Size>& field, std::string_view text) {
  field[text.copy(field.data(), Size - 1)] = '\0';
}

template <std::size_t Size>
std::string_view text_of(const std::array<char, Size>& field) {
  const std::string_view all(field.data(), Size);
  return all.substr(0, all.find('\0'));
}

// While one lives, a crash or a hang is this algorithm's fault. Steps do not nest.
class Step {
 public:
  Step(std::string_view algorithm, std::string_view activity);
  ~Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
};

}  // namespace dnnbench
