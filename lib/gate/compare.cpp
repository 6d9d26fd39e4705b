#include "gate/compare.h"

#include "gate/speed.h"

namespace dnnbench {
namespace {

bool passes(const AlgorithmResult* algorithm) {
  return algorithm != nullptr && algorithm->verdict.status == Status::pass;
}

bool is_deterministic(const AlgorithmResult& algorithm) {
  return passes(&algorithm) && algorithm.deterministic &&
         algorithm.verdict.check.repeats_identical.value_or(true);
}

// Everything but the times, for one problem. `old` has no algorithms if the problem is new.
class ProblemGate {
 public:
  ProblemGate(const ProblemResult& old, const ProblemResult& now, const GateOptions& options)
      : old_(old), now_(now), options_(options) {}

  std::vector<Change> run() {
    for (const AlgorithmResult& algorithm : now_.algorithms) judge_status(algorithm);
    if (!now_.error.empty()) {
      add(Effect::inconclusive, "unfinished", now_.error);
    } else if (old_.any(Status::pass) && !now_.any(Status::pass) && !lost_to_known_failure()) {
      add(Effect::fails, "lost its last passing algorithm", {});
    } else if (!has_answer(now_, Mode::check)) {
      add(Effect::inconclusive, "no passing algorithm",
          old_.algorithms.empty() ? "" : "nor had the baseline one");
    } else {
      if (!old_.error.empty()) add(Effect::inconclusive, "unfinished baseline", old_.error);
      list_lost_algorithms();
      list_uncompared_times();
      judge_determinism();
      judge_workspace();
    }
    return std::move(changes_);
  }

 private:
  void add(Effect effect, std::string kind, std::string detail,
           const AlgorithmResult& algorithm = {}) {
    changes_.push_back({.effect = effect,
                        .kind = std::move(kind),
                        .algorithm = algorithm.id,
                        .detail = std::move(detail),
                        .rerun = algorithm.rerun});
  }
  Effect if_asked(std::string_view word) const {
    return options_.fails_on(word) ? Effect::fails : Effect::note;
  }

  bool lost_to_known_failure() const {
    return std::ranges::any_of(now_.algorithms, [&](const AlgorithmResult& one) {
      return !one.known_failure.empty() && passes(old_.find(one.id));
    });
  }

  void judge_status(const AlgorithmResult& algorithm) {
    const Status status = algorithm.verdict.status;
    const AlgorithmResult* const before = old_.find(algorithm.id);
    if (status == Status::pass && before != nullptr && is_finding(before->verdict.status))
      add(Effect::improves, "fixed", fmt::format("it was {}", name(before->verdict.status)),
          algorithm);
    if (!is_finding(status)) return;
    const std::string& reason = algorithm.verdict.reason;
    if (!algorithm.fails())
      return add(Effect::note, "known failure",
                 fmt::format("{}: {}", name(status), algorithm.known_failure), algorithm);
    if (status > Status::imprecise)
      return add(Effect::fails, std::string(name(status)), reason, algorithm);
    const bool as_before = before != nullptr && before->verdict.status <= status;
    add(as_before ? if_asked("old-failure") : Effect::fails,
        fmt::format("{} {}", as_before ? "still" : "turned", name(status)), reason, algorithm);
  }

  void list_lost_algorithms() {
    Strings lost;
    for (const AlgorithmResult& before : old_.algorithms) {
      const AlgorithmResult* const after = now_.find(before.id);
      const bool by_luck = std::ranges::count(before.notes, kFoundBySearch) > 0;
      if (passes(&before) && !by_luck && (after == nullptr || after->verdict.status > Status::pass))
        lost.push_back(fmt::format("{} ({})", before.id,
                                   after == nullptr ? "not offered" : name(after->verdict.status)));
    }
    if (!lost.empty()) add(if_asked("lost-algorithm"), "lost algorithm", join(lost, ", "));
  }

  void list_uncompared_times() {
    if (!old_.any(Status::pass) || !now_.any(Status::pass)) return;
    if (old_.best.empty() != now_.best.empty()) {
      if (!options_.allows("other-timing"))
        add(Effect::inconclusive, "untimed",
            now_.best.empty() ? "the baseline has a time" : "the baseline has no time");
      return;
    }
    const AlgorithmResult* const choice = now_.find(now_.default_choice);
    if (old_.time_of(old_.default_choice) != nullptr &&
        (choice == nullptr || !(choice->time || is_finding(choice->verdict.status))))
      add(Effect::inconclusive, "no timed default", "it was " + old_.default_choice);
  }

  // What stands for an algorithm in the baseline: itself, and for the default the former default.
  template <class Visit>
  void for_each_successor(Visit visit) const {
    for (const AlgorithmResult& after : now_.algorithms) {
      const AlgorithmResult* const same = old_.find(after.id);
      const AlgorithmResult* const former =
          after.id == now_.default_choice ? old_.find(old_.default_choice) : nullptr;
      if (passes(&after) && passes(same)) visit(*same, after);
      if (former != nullptr && former != same && passes(&after) && passes(former))
        visit(*former, after);
    }
  }

  void judge_determinism() {
    const std::size_t earlier = changes_.size();
    for_each_successor([&](const AlgorithmResult& before, const AlgorithmResult& after) {
      if (is_deterministic(before) && !is_deterministic(after))
        add(Effect::fails, "lost determinism",
            before.id == after.id
                ? ""
                : fmt::format("the default was {}, which is deterministic", before.id),
            after);
    });
    const auto is_left = [](const AlgorithmResult& one) {
      return is_deterministic(one) || !one.known_failure.empty();
    };
    if (changes_.size() == earlier && std::ranges::any_of(old_.algorithms, is_deterministic) &&
        std::ranges::none_of(now_.algorithms, is_left))
      add(Effect::fails, "lost determinism", "no deterministic algorithm is left");
  }

  void judge_workspace() {
    Strings grown;
    for_each_successor([&](const AlgorithmResult& before, const AlgorithmResult& after) {
      if (before.workspace_bytes && after.workspace_bytes &&
          static_cast<double>(*after.workspace_bytes) >
              (1 + options_.threshold) * static_cast<double>(*before.workspace_bytes))
        grown.push_back(fmt::format("{} from {} to {}", after.id,
                                    format_bytes(*before.workspace_bytes),
                                    format_bytes(*after.workspace_bytes)));
    });
    if (!grown.empty()) add(if_asked("workspace"), "workspace grew", join(grown, ", "));
  }

  const ProblemResult& old_;
  const ProblemResult& now_;
  const GateOptions& options_;
  std::vector<Change> changes_;
};

std::string selection_text(const Settings& settings) {
  return fmt::format("--algo {} --exclude {} --workspace-limit {}{}",
                     quote(join(settings.algos, ",")), quote(join(settings.excludes, ",")),
                     format_bytes(settings.workspace_limit),
                     settings.deterministic ? " --deterministic" : "");
}

}  // namespace

std::string devices_text(const Environment& environment) {
  Strings places;
  for (const DeviceInfo& device : environment.devices)
    places.push_back(
        device.is_host ? fmt::format("{} ({})", device.name, counted(environment.threads, "thread"))
                       : device.name);
  return join(places, " and ");
}

std::string libraries_text(const Environment& environment) {
  Strings libraries;
  for (const LibraryInfo& library : environment.libraries)
    libraries.push_back(library.name + " " + library.version);
  return join(libraries, ", ");
}

std::string timing_text(const Settings& settings) {
  if (settings.mode != Mode::bench) return "no timing";
  return fmt::format("{} cache{}", settings.cache == Cache::cold ? "cold" : "warm",
                     settings.graph_launch ? "; CUDA graph replay" : "");
}

Strings require_comparable(const Report& old, const std::string& old_label, const Report& now,
                           const std::string& new_label, const GateOptions& options) {
  for (const auto& [report, label] : {std::pair{&old, &old_label}, {&now, &new_label}}) {
    if (report->settings.mode == Mode::list)
      throw InputError("{} only lists algorithms, so it has nothing to compare", *label);
    if (report->qualification)
      throw InputError("{} is a qualification; 'dnnbench report' sets those against each other",
                       *label);
    if (!report->sources.empty())
      throw InputError("{} was merged from different settings; compare its parts", *label);
  }
  Strings remarks;
  const auto differ = [&](std::string_view what, const std::string& before,
                          const std::string& after, std::string_view permit = {}) {
    if (before == after) return;
    if (!permit.empty() && !options.allows(permit))
      throw InputError("the {} differs: {} has {}, but {} has {}; --allow {} compares them anyway",
                       what, old_label, quote(before), new_label, quote(after), permit);
    remarks.push_back(fmt::format("{}: {} (the baseline: {})", what, after, before));
  };
  differ("device", devices_text(old.environment), devices_text(now.environment), "other-device");
  differ("timing mode", timing_text(old.settings), timing_text(now.settings), "other-timing");
  differ("libraries", libraries_text(old.environment), libraries_text(now.environment));
  differ("host", old.environment.host, now.environment.host);
  differ("selection", selection_text(old.settings), selection_text(now.settings));
  return remarks;
}

std::map<std::string, const ProblemResult*> index_results(const Report& report,
                                                          const std::string& label) {
  std::map<std::string, const ProblemResult*> index;
  for (const ProblemResult& result : report.results) {
    if (const auto [entry, added] = index.emplace(result.problem.op->to_string(), &result); !added)
      throw InputError("{} holds {} twice", label, entry->first);
  }
  return index;
}

std::int64_t count_comparisons(const Report& now) {
  return std::ssize(now.results) +
         std::ranges::count_if(now.results, [](const ProblemResult& result) {
           return result.best != result.default_choice;
         });
}

ReportChanges compare(const Report& old, const std::string& old_label, const Report& now,
                      const std::string& new_label, const GateOptions& options) {
  ReportChanges found{{old_label, old.environment, old.settings, old.peaks},
                      options.threshold,
                      require_comparable(old, old_label, now, new_label, options)};
  const auto add = [&](Change change, const Problem& problem) {
    change.problem = problem.op->to_string();
    change.name = problem.name;
    found.changes.push_back(std::move(change));
  };
  auto remaining = index_results(old, old_label);
  index_results(now, new_label);
  const std::int64_t comparisons = count_comparisons(now);
  const ProblemResult nothing;
  for (const ProblemResult& result : now.results) {
    const auto entry = remaining.extract(result.problem.op->to_string());
    const ProblemResult& before = entry ? *entry.mapped() : nothing;
    if (!entry) add({Effect::note, "new problem"}, result.problem);
    for (Change& change : ProblemGate(before, result, options).run())
      add(std::move(change), result.problem);
    for (Change& change : speed_changes(before, result, options, comparisons)) {
      if (!now.complete && change.effect == Effect::fails) {
        change.effect = Effect::inconclusive;
        change.kind = "too few rounds";
        change.detail = "the run ended before it could measure this again";
      }
      add(std::move(change), result.problem);
    }
  }
  const Effect unexpected = now.complete ? Effect::fails : Effect::inconclusive;
  const Effect missing = options.allows("missing") ? Effect::note : unexpected;
  for (const auto& [text, result] : remaining) add({missing, "missing problem"}, result->problem);
  const auto doubt = [&](std::string kind, std::string detail) {
    found.changes.push_back(
        {.effect = Effect::inconclusive, .kind = std::move(kind), .detail = std::move(detail)});
  };
  if (!old.complete || !old.missing.empty()) doubt("incomplete report", old_label);
  if (!now.complete) doubt("incomplete report", new_label);
  for (const std::string& record : now.not_imported) doubt("not imported", record);
  if (remaining.size() == old.results.size())
    doubt("nothing to compare", "the two share no problem");
  // Within an effect, what concerns correctness comes first, and then the largest slowdown.
  std::ranges::stable_sort(found.changes, {}, [](const Change& change) {
    const double size = change.time ? std::abs(std::log(change.time->ratio)) : HUGE_VAL;
    return std::pair(change.effect, change.effect == Effect::same ? 0 : -size);
  });
  return found;
}

}  // namespace dnnbench
