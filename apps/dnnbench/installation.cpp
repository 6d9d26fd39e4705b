// What this installation can run: each backend with its library files, and the built-in suites.
#include "backend/catalog.h"
#include "core/files.h"
#include "dnnbench/commands.h"
#include "gate/compare.h"
#include "render/summary.h"
#include "run/session.h"

namespace dnnbench {
namespace {

// Throws if it is unavailable.
Strings describe_backend(Settings settings, const std::string& backend) {
  settings.backends = {backend};
  const Environment environment = Session(settings).environment();
  Strings lines{settings.target.empty() ? devices_text(environment)
                                        : "the target " + settings.target};
  for (const LibraryInfo& library : environment.libraries) {
    if (!library.backend.empty() || backend == "cpu")
      lines.push_back(fmt::format("{} {}: {}", library.name, library.version, library.path));
  }
  return lines;
}

}  // namespace

ExitCode show_installation(const Invocation& call) {
  if (!call.outputs.empty())
    throw InputError("a report needs a problem; without one, list only prints");
  Console console(call);
  console.print("Backends:\n");
  const Strings all{"cudnn", "cublas", "onednn", "cpu"};
  ExitCode code = kExitPassed;
  for (const std::string& backend : call.named_backends ? call.settings.backends : all) {
    Strings lines;
    try {
      lines = describe_backend(call.settings, backend);
    } catch (const Error& error) {
      lines = {fmt::format("unavailable: {}", error.what())};
      if (call.named_backends) code = kExitNoVerdict;
    }
    for (const std::string& line : lines)
      console.print(fmt::format("  {:8} {}\n", &line == lines.data() ? printable(backend) : "",
                                printable(line)));
  }
  console.print(
      fmt::format("The default here is --backend {}.\n\nSuites:\n", join(default_backends(), ",")));
  for (const std::string& name : built_in_suites()) {
    const std::string text = read_file(built_in_suite_path(name));
    console.print(fmt::format("  {:20} {}\n", name, trim(text.substr(1, text.find('\n')))));
  }
  return code;
}

}  // namespace dnnbench
