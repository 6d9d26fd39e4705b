#include "run/worker_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <utility>

#include "core/files.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

int checked(int result, std::string_view what) {
  if (result < 0) throw Error("cannot start a worker: {}: {}", what, std::strerror(errno));
  return result;
}

// The user's directories come first, which is how they pick a build of a library.
std::string library_search_path(const Settings& settings) {
  Strings directories = settings.library_path;
  if (const char* inherited = std::getenv("LD_LIBRARY_PATH")) directories.emplace_back(inherited);
  // A oneDNN from conda needs the C++ runtime of its own prefix.
  if (std::ranges::count(settings.backends, "onednn") > 0)
    directories.push_back(install_root() / "lib/dnnbench/onednn");
  // An installation's copies of the libraries that it needs, which also need each other.
  directories.push_back(install_root() / "lib/dnnbench/runtime");
  std::erase(directories, "");
  return join(directories, ":");
}

[[noreturn]] void become_worker(const Settings& settings, const std::string& program, int socket,
                                int memory, pid_t parent) {
  // In its own group it misses the terminal's Ctrl-C, and its children can be killed with it.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  (void)std::signal(SIGTTOU, SIG_IGN);
  // Moving both out of the way first keeps one dup2 from closing the other.
  socket = fcntl(socket, F_DUPFD_CLOEXEC, 10);
  memory = fcntl(memory, F_DUPFD_CLOEXEC, 10);
  dup2(socket, kChannelDescriptor);
  dup2(memory, kHeartbeatDescriptor);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What libraries print must stay out of the results.
  setenv("LD_LIBRARY_PATH", library_search_path(settings).c_str(), 1);
  // BLAS is called from our own threads, and idle threads soon sleep.
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  setenv("GOMP_SPINCOUNT", "20000", 0);
  execl(program.c_str(), program.c_str(), nullptr);
  std::perror(program.c_str());
  _exit(127);
}

// Says which buffer an address lies just outside of, if any.
std::string explain_address(const Heartbeat& beat) {
  const std::uintptr_t address = beat.fault_address;
  std::uintptr_t nearest = kFenceBytes;
  std::string text;
  for (const Heartbeat::Buffer& buffer : beat.buffers) {
    const bool before = address < buffer.begin;
    const std::uintptr_t distance = before ? buffer.begin - address : address - buffer.end;
    if (buffer.begin == 0 || distance >= nearest) continue;
    nearest = distance;
    text = fmt::format("it accessed memory {} {} {}",
                       counted(static_cast<std::int64_t>(distance) + (before ? 0 : 1), "byte"),
                       before ? "before the start of" : "past the end of", text_of(buffer.name));
  }
  return text;
}

std::string explain_exit(int status, const Heartbeat& beat) {
  if (const std::string_view words = text_of(beat.last_words); !words.empty())
    return std::string(words);
  if (WIFEXITED(status))
    return fmt::format("the process exited with status {}", WEXITSTATUS(status));
  if (std::string access = explain_address(beat); !access.empty()) return access;
  return fmt::format("signal {} ({}){}", WTERMSIG(status), strsignal(WTERMSIG(status)),
                     WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
}

}  // namespace

WorkerProcess::WorkerProcess(const Settings& settings) {
  const std::string program = install_root() / "libexec/dnnbench-worker";
  const int memory = checked(memfd_create("dnnbench-heartbeat", MFD_CLOEXEC), "memfd_create");
  checked(ftruncate(memory, sizeof(Heartbeat)), "ftruncate");
  void* const shared = mmap(nullptr, sizeof(Heartbeat), PROT_READ, MAP_SHARED, memory, 0);
  checked(shared == MAP_FAILED ? -1 : 0, "mmap");
  heartbeat_.reset(static_cast<Heartbeat*>(shared),
                   [](Heartbeat* beat) { munmap(beat, sizeof *beat); });
  std::array<int, 2> sockets{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()), "socketpair");

  const pid_t parent = getpid();
  pid_ = checked(fork(), "fork");
  if (pid_ == 0) become_worker(settings, program, sockets[1], memory, parent);
  close(sockets[1]);
  close(memory);
  socket_ = sockets[0];
  channel_ = Channel(socket_);
  channel_.send(settings);
}

WorkerProcess::~WorkerProcess() {
  close(socket_);
  // An idle worker leaves by itself, which lets profilers and sanitizers write their results.
  for (int waited = 0; pid_ > 0 && !interrupted() && waited < 10'000 && !has_exited(); ++waited)
    usleep(500);
  if (pid_ > 0) stop();
}

Strings WorkerProcess::mapped_files() const {
  std::set<std::string> files;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid_));
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t start = line.find('/'); start != std::string::npos)
      files.insert(line.substr(start));
  }
  return {files.begin(), files.end()};
}

bool WorkerProcess::has_exited() const {
  siginfo_t child{};
  return waitid(P_PID, static_cast<id_t>(pid_), &child, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         child.si_pid != 0;
}

int WorkerProcess::stop() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  return status;
}

std::optional<Death> WorkerProcess::death(double timeout_seconds) {
  const Heartbeat& beat = *heartbeat_;
  const std::int64_t started = beat.started_ns;
  // A child of the worker may hold the socket open after the worker has died.
  const bool ended = channel_.closed() || (has_exited() && !channel_.wait(0));
  if (!ended &&
      (started == 0 || static_cast<double>(monotonic_ns() - started) < timeout_seconds * 1e9))
    return std::nullopt;

  // Read before the kill, so that a step that ends just now is not mistaken for the next.
  const bool in_step = ended ? beat.started_ns != 0 : beat.started_ns == started;
  Death death{ended ? Status::crashed : Status::timeout,
              in_step ? std::string(text_of(beat.algorithm)) : "",
              {}};
  const std::string during = in_step ? fmt::format(" while {}", text_of(beat.activity))
                                     : fmt::format(" after {} had finished {}",
                                                   text_of(beat.algorithm), text_of(beat.activity));
  if (!ended && beat.started_ns != started) return std::nullopt;
  const int status = stop();
  death.killed = ended && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  death.reason = (ended ? explain_exit(status, beat)
                        : fmt::format("no answer for {} s (see --timeout)", timeout_seconds)) +
                 during;
  return death;
}

}  // namespace dnnbench
