// The process in which libraries run. dnnbench and dnncheck start it; see lib/run.
#include <cblas.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/heartbeat.h"
#include "exchange/dump.h"
#include "worker/evaluate.h"

namespace dnnbench {
namespace {

// The handler runs once, and the access then faults again with the default action.
void note_fault_addresses() {
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  action.sa_sigaction = [](int signal, siginfo_t* info, void*) {
    heartbeat().fault_address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    if (info->si_code <= 0) (void)std::raise(signal);  // It was sent, so it will not recur.
  };
  sigaction(SIGSEGV, &action, nullptr);
  // Crashes are expected here, and a core of the tensors would take minutes to write.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
}

void serve(Laboratory& laboratory, const Request& request, const Channel& channel, Reply& reply) {
  const OperatorPtr op = request.problem.empty() ? nullptr : parse_problem(request.problem).op;
  const auto device = [&]() -> Device& { return *laboratory.backends().front()->device(); };
  switch (request.task) {
    case Task::evaluate:
    case Task::retime:
    case Task::soak:
      return evaluate(laboratory, *op, request, channel);
    case Task::copy:
      reply.copy_gb_per_s = copy_rate(device(), op->bytes(), Cache::warm);
      return;
    case Task::dump:
      return write_dump(request.directory, op, request.arithmetic, laboratory.settings());
    case Task::verify:
      reply.algorithms = {{.id = "files/out", .verdict = verify_dump(request.directory)}};
      return;
    case Task::telemetry: {
      const Step step("", "reading telemetry");
      reply.telemetry = read_telemetry(device().info());
      return;
    }
    case Task::count: {
      const Step step("", "counting devices");
      reply.device_count = count_devices(request.backend);
    }
  }
}

// Ends an exchange with the final reply, whatever `work` throws.
template <class Work>
void answer(const Channel& channel, Work work) {
  Reply reply{.final = true};
  try {
    work(reply);
  } catch (const std::exception& error) {
    reply.error = error.what();
    reply.bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  }
  channel.send(reply);
}

template <class Message>
bool receive(Channel& channel, Message& message) {
  while (!channel.wait(-1)) {
    if (channel.closed()) return false;
  }
  channel.take(message);
  return true;
}

// An OpenBLAS that is older than the processor falls back to SSE code, several times slower.
void restart_if_blas_is_crippled([[maybe_unused]] char** argv) {
#ifdef __x86_64__
  if (std::string_view(openblas_get_corename()) == "Prescott" && __builtin_cpu_supports("avx2") &&
      std::getenv("OPENBLAS_CORETYPE") == nullptr) {
    setenv("OPENBLAS_CORETYPE", "Haswell", 1);
    execv(argv[0], argv);
  }
#endif
}

int run() {
  void* const shared =
      mmap(nullptr, sizeof(Heartbeat), PROT_READ | PROT_WRITE, MAP_SHARED, kHeartbeatDescriptor, 0);
  if (shared == MAP_FAILED) {
    (void)std::fputs("dnnbench-worker is started by dnnbench and dnncheck, not by hand\n", stderr);
    return kExitBadInput;
  }
  attach_heartbeat(static_cast<Heartbeat*>(shared));
  note_fault_addresses();

  Channel channel(kChannelDescriptor);
  Settings settings;
  if (!receive(channel, settings)) return 0;
  // Never destroyed: libraries are slow to tear down, and some crash when they do.
  static Laboratory* laboratory = nullptr;
  answer(channel, [&](Reply& reply) {
    laboratory = new Laboratory(settings);
    reply.environment = laboratory->environment();
  });
  for (Request request; laboratory != nullptr && receive(channel, request);) {
    answer(channel, [&](Reply& reply) { serve(*laboratory, request, channel, reply); });
  }
  return 0;
}

}  // namespace
}  // namespace dnnbench

int main(int, char** argv) {
  dnnbench::restart_if_blas_is_crippled(argv);
  return dnnbench::run();
}
