#include "run/shrink.h"

#include <set>

#include "core/heartbeat.h"
#include "run/interrupt.h"
#include "run/session.h"

namespace dnnbench {

bool fails_alike(const ProblemResult& result, const AlgorithmResult& fault) {
  const AlgorithmResult* again = result.find(fault.id);
  return again != nullptr && again->verdict.status == fault.verdict.status;
}

ProblemResult shrink(const Settings& settings, ProblemResult failing, const AlgorithmResult& fault,
                     std::int64_t deadline_ns) {
  Session session(settings);
  const Family& family = find_family(failing.problem.op->family());
  std::set<std::string> tried{failing.problem.op->spec()};
  std::erase_if(failing.algorithms,
                [&](const AlgorithmResult& other) { return other.id != fault.id; });
  failing.default_choice.clear();
  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    for (const std::string& spec : failing.problem.op->simplifications()) {
      if (interrupted() || monotonic_ns() > deadline_ns) return failing;
      Problem simpler;
      try {
        simpler = parse_problem(family, spec);
      } catch (const InputError&) {
        continue;
      }
      if (!tried.insert(simpler.op->spec()).second) continue;
      ProblemResult result = session.run(simpler);
      shrunk = fails_alike(result, fault);
      if (!shrunk) continue;
      failing = std::move(result);
      break;
    }
  }
  return failing;
}

}  // namespace dnnbench
