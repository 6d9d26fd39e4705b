#include "run/protocol.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "report/json.h"

namespace dnnbench {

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

void Channel::send(const Settings& settings) const { send_line(to_text(settings)); }

void Channel::take(Settings& settings) { Json::parse(take_line()).get_to(settings); }

void Channel::send(const Request& request) const {
  send_line(
      to_text(Json::array({request.task, request.problem, request.settled, request.one_at_a_time,
                           request.directory, request.arithmetic, request.search, request.plan.id,
                           request.plan.serialized, request.wants_plan})));
}

void Channel::take(Request& request) {
  const Json json = Json::parse(take_line());
  request = {json[0], json[1], json[2], json[3], json[4], json[5], json[6], {json[7], json[8]},
             json[9]};
}

void Channel::send(const Reply& reply) const {
  send_line(to_text(
      Json::array({reply.environment ? Json(*reply.environment) : Json(), reply.algorithms,
                   reply.default_choice, reply.error, reply.bad_input, reply.final,
                   reply.search ? Json(*reply.search) : Json(),
                   reply.plan ? Json::array({reply.plan->id, reply.plan->serialized}) : Json()})));
}

void Channel::take(Reply& reply) {
  const Json json = Json::parse(take_line());
  reply = {std::nullopt, json[1], json[2], json[3], json[4], json[5]};
  if (!json[0].is_null()) reply.environment = json[0].get<Environment>();
  if (!json[6].is_null()) reply.search = json[6].get<SearchRecord>();
  if (!json[7].is_null()) reply.plan = SavedPlan{json[7][0], json[7][1]};
}

}  // namespace dnnbench
