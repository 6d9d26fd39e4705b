// Two builds of a library, each in workers of its own. They take turns, so that drift cancels.
#include <numeric>

#include "backend/catalog.h"
#include "dnnbench/commands.h"
#include "gate/compare.h"
#include "gate/known_failures.h"
#include "render/text_report.h"
#include "run/interrupt.h"
#include "run/library_build.h"
#include "run/rounds.h"
#include "run/settle.h"

namespace dnnbench {
namespace {

// The default backends that the builds are for. Others would only hide a change behind their times.
Strings backends_to_run(const Invocation& call, const std::array<LibraryBuild, 2>& builds) {
  for (std::size_t i = 0; i < call.settings.backends.size(); ++i) {
    const auto is_held = [&](const LibraryBuild& build) {
      return build.holds(build.applied_to(call.settings).backends[i]);
    };
    if (is_held(builds[0]) != is_held(builds[1]))
      throw InputError("{} holds no {}, though the other side does",
                       quote(call.builds.at(is_held(builds[0]) ? 1 : 0)),
                       std::filesystem::path(call.settings.backends[i]).filename().string());
  }
  Strings chosen;
  for (const LibraryBuild& build : builds) {
    const Session session(build.applied_to(call.settings));
    build.own_among(session.loaded_files());
    const Strings own = build.backends_in(session.environment());
    // A plugin's build may be that of a library behind it.
    if (own.empty() && std::ranges::none_of(call.settings.backends, is_plugin_path))
      throw InputError("{} holds the library of none of the backends {}; name one with --backend",
                       quote(call.builds.at(&build == builds.data() ? 0 : 1)),
                       join(call.settings.backends, ", "));
    chosen.insert(chosen.end(), own.begin(), own.end());
  }
  Strings backends = call.settings.backends;
  if (!call.named_backends)
    std::erase_if(backends,
                  [&](const std::string& name) { return std::ranges::count(chosen, name) == 0; });
  return backends;
}

struct Side {
  Side(const LibraryBuild& own, const Settings& settings)
      : build(own),
        session(own.applied_to(settings)),
        report{.environment = session.environment(), .settings = session.settings()} {}

  // Some libraries load their parts only as they need them.
  void end_worker() {
    if (const Strings files = session.loaded_files(); !files.empty()) {
      Strings& loaded = report.environment.loaded;
      for (const std::string& file : build.own_among(files)) {
        if (std::ranges::count(loaded, file) == 0) loaded.push_back(file);
      }
    }
    session.end_worker();
  }

  // Whatever has led once is timed in every later round, so that rounds stay in pairs.
  void retime(std::size_t problem) {
    ProblemResult& result = report.results[problem];
    Strings ids = leading_algorithms(result);
    for (const AlgorithmResult& algorithm : result.algorithms) {
      if (algorithm.time && algorithm.time->rounds.size() > 1 &&
          std::ranges::count(ids, algorithm.id) == 0)
        ids.push_back(algorithm.id);
    }
    if (!ids.empty() && !interrupted()) add_round(result, session.retime(result, ids));
  }

  const LibraryBuild& build;
  Session session;
  Report report;
};

}  // namespace

ExitCode run_ab(const Invocation& call) {
  Console console(call);
  const std::array builds{LibraryBuild("--a", call.builds[0]), LibraryBuild("--b", call.builds[1])};
  const std::vector<KnownFailure> known = known_failures_of(call);
  const std::vector<Problem> problems = resolve_problems(call, console);
  Settings settings = call.settings;
  settings.backends = backends_to_run(call, builds);
  Side a(builds[0], settings);
  Side b(builds[1], settings);
  GateOptions options = call.gate;
  options.paired = true;
  require_comparable(a.report, "--a", b.report, "--b", options);
  for (const Problem& problem : problems) b.session.require_room_for(problem);
  console.print("A: " + header_text(a.report.environment, settings) +
                "B: " + header_text(b.report.environment, settings));

  catch_interrupts();
  for (std::size_t i = 0; i < problems.size() && !interrupted(); ++i) {
    console.progress(static_cast<double>(i) / static_cast<double>(problems.size()) / 2,
                     problems[i].op->to_string());
    for (Side* side : {&a, &b})
      excuse(side->report.results.emplace_back(side->session.run(problems[i])), known);
  }
  std::size_t round = 0;
  const auto take_round = [&](const std::vector<std::size_t>& chosen) {
    ++round;
    console.progress(0.5 + std::min(static_cast<double>(round) / settings.rounds, 0.98) / 2,
                     fmt::format("round {}", round + 1));
    for (Side* side : {&a, &b}) side->end_worker();
    for (const std::size_t i : chosen) {
      for (Side* side : (round + i) % 2 == 0 ? std::array{&a, &b} : std::array{&b, &a})
        side->retime(i);
    }
  };
  std::vector<std::size_t> all(b.report.results.size());
  std::iota(all.begin(), all.end(), 0);
  while (std::cmp_less(round, settings.rounds) && !interrupted()) take_round(all);
  settle(a.report, b.report, options, take_round);

  for (Side* side : {&a, &b}) side->end_worker();
  if (a.report.environment.loaded == b.report.environment.loaded)
    console.note("both sides loaded the same files");
  if (!call.outputs.empty()) add_peaks(b.report, console);
  a.report.complete = b.report.complete = !interrupted();
  b.report.not_imported = call.problems.refusals;
  apply_known_failures(b.report, known);
  b.report.comparison =
      compare(a.report, "--a " + call.builds[0], b.report, "--b " + call.builds[1], options);
  return finish(b.report, call, console);
}

}  // namespace dnnbench
