#pragma once

#include <sys/types.h>

#include <memory>

#include "core/heartbeat.h"
#include "run/protocol.h"

namespace dnnbench {

// How a worker ended, and in whose step.
struct Death {
  Status status = Status::crashed;
  std::string algorithm;  // Empty if no one algorithm can be blamed.
  std::string reason;
  bool killed = false;  // From outside, as by the kernel when memory runs out.
};

// A running dnnbench-worker. It dies with this object, and with this process.
class WorkerProcess {
 public:
  explicit WorkerProcess(const Settings& settings);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  Channel& channel() { return channel_; }
  Strings mapped_files() const;
  // Set once the worker has ended, or has spent longer than `timeout_seconds` in one step.
  std::optional<Death> death(double timeout_seconds);

 private:
  bool has_exited() const;
  int stop();

  pid_t pid_ = -1;
  int socket_ = -1;
  std::shared_ptr<Heartbeat> heartbeat_;
  Channel channel_{-1};
};

}  // namespace dnnbench
