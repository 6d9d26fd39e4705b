#include "dnncheck/commands.h"
#include "exchange/manifest.h"
#include "render/text_report.h"
#include "run/interrupt.h"

namespace dnnbench {
namespace {

// Each tensor is held as a file, as f64 values and as the reference's working copy.
constexpr std::int64_t kExchangeBytesPerElement = 32;

// The reference runs in a worker, which needs no backend for this.
Settings settings_for_files(const Invocation& call) {
  if (call.directory.empty()) throw InputError("'dnncheck {}' needs --dir", call.command);
  Settings settings = call.settings;
  settings.backends.clear();
  settings.check.repeat = 1;
  return settings;
}

}  // namespace

ExitCode run_dump(const Invocation& call) {
  Console console(call);
  const std::vector<Problem> problems = resolve_problems(call, console);
  if (problems.size() > 1)
    throw InputError("a dump holds one problem, but {} were given", problems.size());
  Session session(settings_for_files(call));
  session.require_room_for(problems.front(), kExchangeBytesPerElement);
  const ProblemResult result =
      session.run(problems.front(),
                  {.task = Task::dump, .directory = call.directory, .arithmetic = call.arithmetic});
  if (!result.error.empty()) throw Error("{}", result.error);

  const Manifest manifest = read_manifest(call.directory);
  const std::vector<TensorSpec> tensors = manifest.op->tensors();
  console.print(fmt::format("Dumped {}\nFor each probe, compute the output from the inputs:\n",
                            manifest.op->to_string()));
  for (const Probe& probe : manifest.probes) {
    Strings inputs;
    Strings outputs;
    for (const TensorSpec& spec : tensors) {
      const bool input = spec.role == Role::input;
      (input ? inputs : outputs)
          .push_back(std::filesystem::path(call.directory) / probe.name / (input ? "in" : "out") /
                     (spec.name + ".npy"));
    }
    console.print(fmt::format("  {} -> {}\n", join(inputs, ", "), join(outputs, ", ")));
  }
  console.print(fmt::format("Then run: dnncheck verify --dir {}\n", shell_word(call.directory)));
  return kExitPassed;
}

ExitCode run_verify(const Invocation& call) {
  Console console(call);
  const Settings settings = settings_for_files(call);
  const Problem problem{.op = read_manifest(call.directory).op, .origin = call.directory};
  catch_interrupts();
  Session session(settings);
  session.require_room_for(problem, kExchangeBytesPerElement);
  ProblemResult result = session.run(problem, {.task = Task::verify, .directory = call.directory});
  for (AlgorithmResult& files : result.algorithms)
    files.rerun = "dnncheck verify --dir " + shell_word(call.directory);
  console.print(fmt::format("Files in {}\n", call.directory) +
                result_text(result, settings, console.palette(), call.verbose));
  return finish({!interrupted(), session.environment(), settings, {result}}, call, console);
}

}  // namespace dnnbench
