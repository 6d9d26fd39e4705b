// Supervisor and worker exchange lines of JSON over a socket.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/record.h"

namespace dnnbench {

// The descriptors that a worker inherits.
inline constexpr int kChannelDescriptor = 3;
inline constexpr int kHeartbeatDescriptor = 4;

// The reason of an algorithm that has been listed and awaits its check.
inline constexpr std::string_view kPendingReason = "the run ended before it was checked";

enum class Task : std::uint8_t { evaluate, retime, soak, copy, dump, verify, telemetry, count };

struct Request {
  Task task = Task::evaluate;
  std::string problem;
  std::vector<AlgorithmResult> settled;  // What earlier workers found.
  Strings retimed;             // For retime: the ids among those to time for one more round.
  bool one_at_a_time = false;  // So that a crash while building can be blamed.
  std::string directory;       // For dump and verify.
  Strings arithmetic;          // What outside code declares, for dump.
  SearchRecord search;         // As far as earlier workers came.
  SavedPlan plan;              // If it has an id, nothing else runs.
  bool wants_plan = false;
  double seconds = 0;   // For soak.
  std::string backend;  // Whose devices to count.
};

// A worker answers its settings, and then each request, with replies up to a final one.
struct Reply {
  std::optional<Environment> environment;
  std::vector<AlgorithmResult> algorithms;  // Each replaces any earlier one of its id.
  std::string default_choice;
  std::string error;
  bool bad_input = false;
  bool final = false;
  std::optional<SearchRecord> search;
  std::optional<SavedPlan> plan;
  std::optional<double> copy_gb_per_s;
  std::optional<Soak> soak;
  std::optional<Telemetry> telemetry;
  std::int64_t device_count = 0;
};

class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}

  // Sending to a peer that has gone does nothing; receiving tells.
  void send(const Settings& settings) const;
  void send(const Request& request) const;
  void send(const Reply& reply) const;

  // Waits up to `milliseconds`, or without end if negative. True once a message can be taken.
  bool wait(int milliseconds);
  bool closed() const { return closed_; }
  void take(Settings& settings);
  void take(Request& request);
  void take(Reply& reply);

 private:
  void send_line(std::string line) const;
  std::string take_line();

  int descriptor_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace dnnbench
