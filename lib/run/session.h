#pragma once

#include <functional>
#include <memory>

#include "run/worker_process.h"

namespace dnnbench {

// Runs problems in a worker process, and starts a new one whenever an algorithm takes it down.
class Session {
 public:
  // Throws InputError for a bad backend or plugin, and Error if a device is unusable.
  explicit Session(Settings settings);

  const Settings& settings() const { return settings_; }
  const Environment& environment() const { return environment_; }
  // Called several times a second while a problem runs.
  void on_tick(std::function<void()> tick) { tick_ = std::move(tick); }

  // Throws InputError if a problem's tensors, and any copies of them, exceed a device's memory.
  void require_room_for(const Problem& problem, std::int64_t extra_bytes_per_element = 0) const;
  // Returns what is known so far if the run is interrupted.
  ProblemResult run(const Problem& problem, Request request = {});
  // Times these passing algorithms of the result for one more round, and returns what has become of
  // them. The caller sees to it that the worker is another one.
  std::vector<AlgorithmResult> retime(const ProblemResult& result, const Strings& ids);
  // The rate of a copy with the problem's traffic, on the first backend's device. Throws Error if
  // it fails.
  std::optional<double> copy_rate(const Problem& problem);

  // For a task without a problem. Whatever goes wrong is the reply's error.
  Reply ask(const Request& request);
  // Of the first backend's device. Throws Error if that is lost.
  Telemetry telemetry();

  // The next request starts a new worker.
  void end_worker() { worker_.reset(); }
  // The files that the present worker has mapped.
  Strings loaded_files() const { return worker_ ? worker_->mapped_files() : Strings{}; }

 private:
  void start_worker();
  // Hands over replies up to the final one. Returns early on an interrupt or with a death.
  std::optional<Death> receive(double timeout_seconds, const std::function<void(Reply&)>& handle);
  void add_rerun_commands(ProblemResult& result) const;

  Settings settings_;
  Environment environment_;
  std::unique_ptr<WorkerProcess> worker_;
  std::function<void()> tick_;
  std::optional<double> copy_rate_;
};

// The id that takes the blame when a backend fails while it lists its algorithms.
inline std::string search_id(const std::string& backend) { return backend + "/(search)"; }

}  // namespace dnnbench
