#include <dnnbench/dnnbench.h>

#include <cstring>
#include <sstream>

#include "backend/catalog.h"
#include "import/import.h"
#include "report/json.h"
#include "run/session.h"

namespace dnnbench {
namespace {

Report run(Mode mode, const char* problems, const char* backends) {
  std::istringstream text(problems != nullptr ? problems : "");
  const Suite suite = read_suite(text, "problems");
  const Workload workload = resolve(suite.lines, {});
  Session session({.mode = mode,
                   .backends = backends != nullptr ? split(backends, ',') : default_backends(),
                   .check = {.repeat = default_repeat(mode)}});
  for (const Problem& problem : workload.problems) session.require_room_for(problem);
  Report report{.complete = true,
                .environment = session.environment(),
                .settings = session.settings(),
                .not_imported = suite.refusals};
  for (const Problem& problem : workload.problems) report.results.push_back(session.run(problem));
  return report;
}

int answer(Mode mode, const char* problems, const char* backends, char** json, char** reason) {
  *json = *reason = nullptr;
  try {
    const Report report = run(mode, problems, backends);
    *json = strdup(report_json(report).c_str());
    return exit_code(report);
  } catch (const std::exception& error) {
    *reason = strdup(error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kExitBadInput : kExitNoVerdict;
  }
}

}  // namespace
}  // namespace dnnbench

int dnnbench_check(const char* problems, const char* backends, char** report, char** error) {
  return dnnbench::answer(dnnbench::Mode::check, problems, backends, report, error);
}

int dnnbench_time(const char* problems, const char* backends, char** report, char** error) {
  return dnnbench::answer(dnnbench::Mode::bench, problems, backends, report, error);
}
