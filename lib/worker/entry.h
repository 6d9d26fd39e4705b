#pragma once

#include <exception>
#include <memory>

#include "check/checker.h"
#include "report/record.h"
#include "run/protocol.h"

namespace dnnbench {

// One algorithm on its way through a problem.
struct Entry {
  Backend* backend = nullptr;
  Candidate candidate;
  AlgorithmResult result;
  std::unique_ptr<Runner> runner;
  bool is_default = false;  // Its backend's first choice.
  Bindings prepared;        // What it was last prepared to be timed on.
  std::vector<double> kernel_samples;
  Strings throttled;

  bool pending() const { return result.verdict.reason == kPendingReason; }
  bool passed() const { return result.verdict.status == Status::pass; }
  bool alive() const { return pending() || passed(); }

  void conclude(Status status, std::string reason) {
    result.verdict.status = status;
    result.verdict.reason = std::move(reason);
  }

  // Runs `action`, and turns what a library throws into this algorithm's status.
  template <class Action>
  void attempt(Action action) {
    try {
      action();
    } catch (const ReferenceFailure&) {
      throw;
    } catch (const DeviceLost& error) {
      abandon_process(error);
    } catch (const Unsupported& error) {
      if (is_default && !candidate.unasked)
        return conclude(Status::error,
                        fmt::format("the default choice refused to run: {}", error.what()));
      conclude(Status::unsupported, error.what());
    } catch (const Unavailable& error) {
      conclude(Status::skipped, error.what());
    } catch (const std::bad_alloc&) {
      conclude(Status::skipped, "out of host memory");
    } catch (const std::exception& error) {
      conclude(Status::error, error.what());
    }
  }

  // The supervisor records a crash and starts a new worker.
  [[noreturn]] void abandon_process(const DeviceLost& error) const;
};

}  // namespace dnnbench
