#include "import/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/heartbeat.h"
#include "import/readers.h"
#include "import/scan.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

constexpr int kIdleMilliseconds = 100;
constexpr int kPipeBytes = 1 << 20;

// A pipe with a log in it. It takes no disk, and every process of the program can open it.
class Tap {
 public:
  Tap(std::string_view label, Harvest& harvest)
      : reader_(log_reader(harvest)),
        lines_(label,
               [this](std::string_view line, const Place& place) { reader_->read(line, place); }) {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw Error("cannot make a pipe: {}", std::strerror(errno));
    fcntl(ends_[0], F_SETFL, O_NONBLOCK);
    fcntl(ends_[0], F_SETPIPE_SZ, kPipeBytes);
  }
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap() { std::ranges::for_each(ends_, close); }

  LineSplitter& lines() { return lines_; }
  int reading_end() const { return ends_[0]; }
  int writing_end() const { return ends_[1]; }
  std::string path() const { return fmt::format("/proc/{}/fd/{}", getpid(), ends_[1]); }

  // Valid until the next call.
  std::string_view take() {
    const ssize_t count = read(ends_[0], buffer_.data(), buffer_.size());
    return {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }
  void finish() {
    lines_.finish();
    reader_->finish();
  }

 private:
  std::array<int, 2> ends_{};
  std::vector<char> buffer_ = std::vector<char>(kPipeBytes);
  std::unique_ptr<Reader> reader_;
  LineSplitter lines_;
};

// oneDNN logs to standard output alone, in between whatever the program prints.
class OutputFilter {
 public:
  explicit OutputFilter(LineSplitter& log) : log_(log) {}

  void feed(std::string_view chunk) {
    pending_ += chunk;
    std::string_view rest = pending_;
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      const std::string_view line = rest.substr(0, end + 1);
      const std::size_t begin = std::min(start_of_log(line), line.size());
      pass_on(line.substr(0, begin));
      log_.feed(line.substr(begin));
    }
    pending_.erase(0, pending_.size() - rest.size());
    // A prompt or a progress bar has no line end.
    const bool may_be_log = start_of_log(pending_) != std::string_view::npos;
    if ((chunk.empty() && !may_be_log) || pending_.size() > kPipeBytes / 2)
      pass_on(std::exchange(pending_, {}));
  }

  void finish() {
    if (!pending_.empty()) feed("\n");
    if (mid_line_) pass_on("\n");
  }

 private:
  static std::size_t start_of_log(std::string_view line) {
    return std::min(
        {line.find("onednn_verbose,"), line.find("dnnl_verbose,"), line.find("mkldnn_verbose,")});
  }
  void pass_on(std::string_view text) {
    if (!text.empty()) mid_line_ = text.back() != '\n';
    (void)std::fwrite(text.data(), 1, text.size(), stderr);
  }

  LineSplitter& log_;
  std::string pending_;
  bool mid_line_ = false;
};

pid_t start(Strings command, int output) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw InputError("cannot run {}: {}", quote(command[0]), std::strerror(error));
  return child;
}

}  // namespace

std::string capture(const Strings& command, Harvest& harvest) {
  Tap onednn("oneDNN's log", harvest);
  Tap cudnn("cuDNN's log", harvest);
  Tap cublas("cuBLASLt's log", harvest);
  const std::map<std::string, std::string> variables{{"ONEDNN_VERBOSE", "1"},
                                                     {"DNNL_VERBOSE", "1"},
                                                     {"CUDNN_LOGLEVEL_DBG", "3"},
                                                     {"CUDNN_LOGINFO_DBG", "1"},
                                                     {"CUDNN_LOGDEST_DBG", cudnn.path()},
                                                     {"CUBLASLT_LOG_LEVEL", "2"},
                                                     {"CUBLASLT_LOG_FILE", cublas.path()}};
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  catch_interrupts();
  const pid_t child = start(command, onednn.writing_end());
  OutputFilter output(onednn.lines());
  const auto drain = [&] {
    output.feed(onednn.take());
    cudnn.lines().feed(cudnn.take());
    cublas.lines().feed(cublas.take());
  };
  int status = 0;
  // Ctrl-C reaches the program too. One that was sent to us alone is passed on after a second.
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t deadline = kNever; waitpid(child, &status, WNOHANG) == 0; drain()) {
    std::array<pollfd, 3> taps{{{onednn.reading_end(), POLLIN},
                                {cudnn.reading_end(), POLLIN},
                                {cublas.reading_end(), POLLIN}}};
    poll(taps.data(), taps.size(), kIdleMilliseconds);
    if (interrupted()) deadline = std::min(deadline, monotonic_ns() + 1'000'000'000);
    if (monotonic_ns() > deadline) kill(child, SIGTERM);
  }
  drain();
  output.finish();
  for (Tap* tap : {&onednn, &cudnn, &cublas}) tap->finish();
  if (WIFSIGNALED(status))
    return fmt::format("{} ended with signal {} ({})", quote(command[0]), WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0
             ? ""
             : fmt::format("{} exited with status {}", quote(command[0]), WEXITSTATUS(status));
}

}  // namespace dnnbench
