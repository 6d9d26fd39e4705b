#include "run/session.h"

#include <algorithm>
#include <utility>

#include "run/interrupt.h"

namespace dnnbench {
namespace {

constexpr int kTickMilliseconds = 50;
constexpr double kLeastStartupSeconds = 120;

AlgorithmResult& entry_for(ProblemResult& result, const std::string& id) {
  const auto found = std::ranges::find(result.algorithms, id, &AlgorithmResult::id);
  return found != result.algorithms.end()
             ? *found
             : result.algorithms.emplace_back(AlgorithmResult{.id = id});
}

// Each death must settle something, or the same worker would die forever.
void record_death(const Death& death, ProblemResult& result, Request& request) {
  const AlgorithmResult* blamed = result.find(death.algorithm);
  const bool settled = blamed != nullptr && (blamed->verdict.status == Status::crashed ||
                                             blamed->verdict.status == Status::timeout);
  if (!death.algorithm.empty() && !settled) {
    Verdict& verdict = entry_for(result, death.algorithm).verdict;
    verdict.status = death.status;
    verdict.reason = death.reason;
  } else if (!request.one_at_a_time && !death.killed) {
    // A library's own thread, or a heap that it damaged, can strike after its step has ended.
    entry_for(result, "worker/(unattributed)").verdict = {death.status, death.reason};
    request.one_at_a_time = true;
  } else {
    result.error = "the worker died outside any algorithm: " + death.reason;
  }
  request.search = result.search.value_or(SearchRecord{});
  request.settled = result.algorithms;
  std::erase_if(request.settled, [](const AlgorithmResult& algorithm) {
    return algorithm.verdict.reason == kPendingReason;
  });
}

}  // namespace

Session::Session(Settings settings) : settings_(std::move(settings)) { start_worker(); }

std::optional<Death> Session::receive(double timeout_seconds,
                                      const std::function<void(Reply&)>& handle) {
  while (!interrupted()) {
    if (tick_) tick_();
    if (worker_->channel().wait(kTickMilliseconds)) {
      Reply reply;
      worker_->channel().take(reply);
      if (reply.bad_input) throw InputError("{}", reply.error);
      handle(reply);
      if (reply.final) break;
    } else if (auto death = worker_->death(timeout_seconds)) {
      worker_.reset();
      return death;
    }
  }
  return std::nullopt;
}

void Session::start_worker() {
  worker_ = std::make_unique<WorkerProcess>(settings_);
  const auto death =
      receive(std::max(settings_.timeout_seconds, kLeastStartupSeconds), [&](Reply& reply) {
        if (!reply.environment) throw Error("{}", reply.error);
        environment_ = std::move(*reply.environment);
      });
  if (death) throw Error("the worker did not start: {}", death->reason);
}

void Session::require_room_for(const Problem& problem, std::int64_t extra_bytes_per_element) const {
  std::int64_t needed = 0;
  for (const TensorSpec& spec : problem.op->tensors())
    needed += spec.bytes() + spec.layout.span() * extra_bytes_per_element;
  for (const DeviceInfo& device : environment_.devices) {
    if (needed > device.memory_bytes) {
      throw InputError(
          "{}: {} needs {} ({} bytes) for its tensors, but {} has {} ({} bytes) available",
          problem.origin, problem.op->to_string(), format_bytes(needed), needed, device.name,
          format_bytes(device.memory_bytes), device.memory_bytes);
    }
  }
}

void Session::add_rerun_commands(ProblemResult& result) const {
  for (AlgorithmResult& algorithm : result.algorithms) {
    const std::string backend = algorithm.id.substr(0, algorithm.id.find('/'));
    const auto position =
        std::ranges::find(environment_.backends, backend) - environment_.backends.begin();
    if (position >= std::ssize(settings_.backends)) {
      algorithm.rerun =
          rerun_command(settings_, *result.problem.op, join(settings_.backends, ","), "");
      continue;
    }
    algorithm.rerun = rerun_command(settings_, *result.problem.op,
                                    settings_.backends[static_cast<std::size_t>(position)],
                                    algorithm.id == search_id(backend) ? "" : algorithm.id);
  }
}

ProblemResult Session::run(const Problem& problem, Request request) {
  ProblemResult result{.problem = problem, .algorithms = request.settled};
  request.problem = problem.op->to_string();

  while (result.error.empty()) {
    try {
      if (!worker_) start_worker();
    } catch (const Error& error) {
      worker_.reset();
      result.error = error.what();
      break;
    }
    worker_->channel().send(request);
    const auto death = receive(settings_.timeout_seconds, [&](Reply& reply) {
      for (const AlgorithmResult& algorithm : reply.algorithms)
        entry_for(result, algorithm.id) = algorithm;
      if (!reply.default_choice.empty()) result.default_choice = reply.default_choice;
      if (reply.search) result.search = reply.search;
      if (reply.soak) result.soak = reply.soak;
      if (reply.plan) result.plan = *reply.plan;
      if (reply.copy_gb_per_s) copy_rate_ = reply.copy_gb_per_s;
      result.error = reply.error;
    });
    if (!death) break;
    record_death(*death, result, request);
  }
  if (interrupted()) {
    worker_.reset();
    result.error = "the run was interrupted";
  }
  add_rerun_commands(result);
  rank(result);
  return result;
}

std::vector<AlgorithmResult> Session::retime(const ProblemResult& result, const Strings& ids) {
  Request request{.task = Task::retime, .retimed = ids};
  for (const std::string& id : ids) request.settled.emplace_back(*result.find(id)).time.reset();
  return run(result.problem, std::move(request)).algorithms;
}

std::optional<double> Session::copy_rate(const Problem& problem) {
  const ProblemResult result = run(problem, {.task = Task::copy});
  if (!result.error.empty() || result.has_finding())
    throw Error("a large copy failed: {}",
                result.has_finding() ? result.algorithms.front().verdict.reason : result.error);
  return std::exchange(copy_rate_, std::nullopt);
}

Reply Session::ask(const Request& request) {
  if (!worker_) start_worker();
  worker_->channel().send(request);
  Reply last;
  if (const auto death =
          receive(settings_.timeout_seconds, [&](Reply& reply) { last = std::move(reply); }))
    last.error = death->reason;
  return last;
}

Telemetry Session::telemetry() {
  const Reply reply = ask({.task = Task::telemetry});
  if (!reply.telemetry) throw Error("{}", interrupted() ? "the run was interrupted" : reply.error);
  return *reply.telemetry;
}

}  // namespace dnnbench
