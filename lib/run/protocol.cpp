#include "run/protocol.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "report/qualification_fields.h"

namespace dnnbench {

// NOLINTBEGIN(misc-use-anonymous-namespace): the codec finds these by their arguments.
static void fields(auto& io, Is<Request> auto& request) {
  io.named(
      "task", request.task,
      std::array{"evaluate", "retime", "soak", "copy", "dump", "verify", "telemetry", "count"});
  io.field("problem", request.problem);
  io.field("settled", request.settled);
  io.field("retimed", request.retimed);
  io.field("one_at_a_time", request.one_at_a_time);
  io.field("directory", request.directory);
  io.field("arithmetic", request.arithmetic);
  io.field("search", request.search);
  io.field("plan", request.plan);
  io.field("wants_plan", request.wants_plan);
  io.field("seconds", request.seconds);
  io.field("backend", request.backend);
}

static void fields(auto& io, Is<Reply> auto& reply) {
  io.optional("environment", reply.environment);
  io.field("algorithms", reply.algorithms);
  io.field("default_choice", reply.default_choice);
  io.field("error", reply.error);
  io.field("bad_input", reply.bad_input);
  io.field("final", reply.final);
  io.optional("search", reply.search);
  io.optional("plan", reply.plan);
  io.optional("copy_gb_per_s", reply.copy_gb_per_s);
  io.optional("soak", reply.soak);
  io.optional("telemetry", reply.telemetry);
  io.field("device_count", reply.device_count);
}

// NOLINTEND(misc-use-anonymous-namespace)

void Channel::send_line(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool Channel::wait(int milliseconds) {
  for (std::size_t searched = 0; received_.find('\n', searched) == std::string::npos;) {
    searched = received_.size();
    pollfd readable{descriptor_, POLLIN, 0};
    if (closed_ || poll(&readable, 1, milliseconds) <= 0) return false;
    std::array<char, 1 << 16> buffer;
    const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
    closed_ = count == 0 || (count < 0 && errno != EINTR);
    if (count > 0) received_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return true;
}

std::string Channel::take_line() {
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

void Channel::send(const Settings& settings) const { send_line(json_of(settings)); }
void Channel::send(const Request& request) const { send_line(json_of(request)); }
void Channel::send(const Reply& reply) const { send_line(json_of(reply)); }

void Channel::take(Settings& settings) { settings = from_json_text<Settings>(take_line()); }
void Channel::take(Request& request) { request = from_json_text<Request>(take_line()); }
void Channel::take(Reply& reply) { reply = from_json_text<Reply>(take_line()); }

}  // namespace dnnbench
