#include "common/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/files.h"
#include "core/heartbeat.h"
#include "render/summary.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kRedrawNs = 200'000'000;
constexpr std::size_t kBarWidth = 24;

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb";
}

bool write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

Console::Console(const Invocation& call)
    : outputs_(call.outputs),
      results_(std::ranges::count(outputs_, "-", &Output::path) > 0 ? stderr : stdout),
      palette_(is_terminal(results_) && variable("NO_COLOR").empty()),
      shows_progress_(is_terminal(stderr)),
      started_ns_(monotonic_ns()),
      drawn_ns_(started_ns_) {}

void Console::clear_progress() {
  if (drawn_) write(stderr, "\r\x1b[K");
  drawn_ = false;
}

void Console::print(const std::string& text) {
  clear_progress();
  write(results_, text);
}

void Console::note(const std::string& text) {
  clear_progress();
  write(stderr, "note: " + text + "\n");
}

void Console::tell_of(const Suite& suite) {
  for (const std::string& text : suite.notes) note(printable(text));
  for (const std::string& text : suite.refusals)
    write(stderr, "not imported: " + printable(text) + "\n");
}

void Console::progress(double share, const std::string& label) {
  if (!shows_progress_) return;
  const std::int64_t now = monotonic_ns();
  const double elapsed = static_cast<double>(now - started_ns_) / 1e9;
  if (share > share_) finish_seconds_ = elapsed / share;
  share_ = std::min(share, 1.0);
  if (now - (drawn_ ? drawn_ns_ : started_ns_) < kRedrawNs) return;

  const auto seconds =
      std::llround(share_ > 0 ? std::max(finish_seconds_ - elapsed, 0.0) : elapsed);
  std::string bar(static_cast<std::size_t>(share_ * kBarWidth), '#');
  bar.resize(kBarWidth, '-');
  std::string line = fmt::format("[{}] {}:{:02} {}  {}", bar, seconds / 60, seconds % 60,
                                 share_ > 0 ? "left" : "so far", label);
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    line = line.substr(0, window.ws_col - 1U);
  write(stderr, "\r" + line + "\x1b[K");
  drawn_ = true;
  drawn_ns_ = now;
}

void Console::save(const Report& report) {
  clear_progress();
  // One that fails must not cost the others.
  Strings failures;
  for (const auto& [format, path] : outputs_) {
    try {
      if (path != "-") replace_file(path, format->render(report));
      if (path == "-" && !write(stdout, format->render(report)))
        throw Error("cannot write the report to standard output");
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  if (!failures.empty()) throw Error("{}", join(failures, "; "));
  saved_ = true;
}

}  // namespace dnnbench
