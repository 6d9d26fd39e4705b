#include "worker/enlist.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "backend/replay.h"
#include "core/heartbeat.h"
#include "core/parallel.h"
#include "run/session.h"
#include "worker/selection.h"

namespace dnnbench {
namespace {

Entry make_entry(Backend& backend, Candidate candidate, std::string id, const Request& request) {
  Entry entry{.backend = &backend, .candidate = std::move(candidate)};
  const auto settled = std::ranges::find(request.settled, id, &AlgorithmResult::id);
  if (settled != request.settled.end()) {
    entry.result = *settled;
    entry.result.time.reset();
  } else {
    entry.result.id = std::move(id);
    entry.conclude(Status::unchecked, std::string(kPendingReason));
  }
  entry.result.arithmetic = describe(entry.candidate.arithmetic);
  entry.result.deterministic = entry.candidate.deterministic;
  if (entry.result.notes.empty()) entry.result.notes = entry.candidate.notes;
  return entry;
}

void screen(Entry& entry, const Operator& op, const Settings& settings) {
  if (!entry.pending()) return;
  const Candidate& candidate = entry.candidate;
  if (!candidate.unsupported.empty()) {
    entry.conclude(Status::unsupported, candidate.unsupported);
  } else if (std::string reason = objection(candidate.arithmetic, op.types); !reason.empty()) {
    entry.conclude(Status::skipped, std::move(reason));
  } else if (settings.deterministic && !candidate.deterministic) {
    entry.conclude(Status::skipped, "not declared deterministic");
  } else if (!candidate.uncheckable.empty()) {
    entry.conclude(Status::unchecked, candidate.uncheckable);
  }
}

void build(Entry& entry, const Settings& settings) {
  entry.attempt([&] {
    entry.runner = entry.candidate.build();
    if (settings.graph_launch)
      entry.runner = replaying(std::move(entry.runner), *entry.backend->device());
    entry.result.workspace_bytes = entry.runner->workspace_bytes();
    if (entry.runner->workspace_bytes() > settings.workspace_limit) {
      entry.conclude(Status::skipped, "needs more workspace than --workspace-limit " +
                                          format_bytes(settings.workspace_limit));
    }
  });
}

void build_alone(Entry& entry, const Settings& settings) {
  if (!entry.alive() || entry.runner) return;
  const Step step(entry.result.id, "building its plan");
  build(entry, settings);
}

// Plans that are compiled at run time take up to a second each.
void build_together(std::vector<Entry>& entries, const Settings& settings,
                    const Selection& selection) {
  std::vector<Entry*> slow;
  for (Entry& entry : entries) {
    if (entry.candidate.compiles && entry.alive() &&
        selection.includes(entry.result.id, entry.candidate))
      slow.push_back(&entry);
  }
  if (slow.size() < 2) return;
  const Step step("", "building plans");
  std::atomic<std::size_t> next = 0;
  parallel_tasks(thread_count(), [&](std::int64_t, int) {
    for (std::size_t i = next++; i < slow.size(); i = next++) {
      build(*slow[i], settings);
      heartbeat().started_ns = monotonic_ns();
    }
  });
}

std::vector<Space> spaces_or_none(Backend& backend, const Operator& op) {
  try {
    return backend.spaces(op);
  } catch (const Declined&) {
    return {};
  }
}

std::vector<Candidate> offer(Backend& backend, const Operator& op) {
  try {
    return backend.offer(op);
  } catch (const Unsupported& refusal) {
    return {unsupported_candidate("all", refusal.what())};
  }
}

// Adds the configurations that no heuristic lists, but that --algo or an earlier worker names.
void add_named(std::vector<Candidate>& candidates, Backend& backend, const Operator& op,
               Strings ids) {
  const std::string prefix = backend.name() + "/";
  std::optional<std::vector<Space>> spaces;
  for (std::string& name : ids) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
    if (name == "default" || name.find_first_of("/*?[") != std::string::npos ||
        std::ranges::count(candidates, name, &Candidate::name) > 0)
      continue;
    if (!spaces) spaces = spaces_or_none(backend, op);
    if (auto found = find_in(*spaces, name)) candidates.push_back(std::move(*found));
  }
}

// The one algorithm of a saved plan, from its name if that spares the library's sweep.
std::vector<Candidate> restore(Backend& backend, const Operator& op, const SavedPlan& plan) {
  if (!plan.id.starts_with(backend.name() + "/")) return {};
  const std::string name = plan.id.substr(backend.name().size() + 1);
  std::vector<Candidate> found;
  add_named(found, backend, op, {name});
  if (found.empty()) found = offer(backend, op);
  std::erase_if(found, [&](const Candidate& candidate) { return candidate.name != name; });
  if (found.empty()) return {unsupported_candidate(name, "the backend no longer offers it")};
  Candidate& candidate = found.front();
  candidate.keyword.clear();
  candidate.recommended = false;
  if (candidate.restore && !plan.serialized.empty())
    candidate.build = [restore = candidate.restore, text = plan.serialized] {
      return restore(text);
    };
  return found;
}

std::vector<Candidate> candidates_for(Backend& backend, const Operator& op,
                                      const Settings& settings, const Request& request) {
  if (!request.plan.id.empty()) return restore(backend, op, request.plan);
  std::vector<Candidate> candidates = offer(backend, op);
  Strings ids = settings.algos;
  for (const AlgorithmResult& earlier : request.settled) ids.push_back(earlier.id);
  add_named(candidates, backend, op, std::move(ids));
  return candidates;
}

// The default is the first recommended algorithm that the problem and the limits allow.
void find_default(std::vector<Entry>& entries, const Settings& settings,
                  const Selection& selection) {
  for (Entry& entry : entries) {
    const auto ruled_out = [&] { return entry.result.verdict.status >= Status::skipped; };
    const bool included = selection.includes(entry.result.id, entry.candidate);
    if (!entry.candidate.recommended || ruled_out() ||
        (!included && !entry.candidate.keyword.empty()))
      continue;
    if (!included && !selection.includes_as_default(entry.result.id, entry.candidate)) return;
    build_alone(entry, settings);
    entry.is_default = !ruled_out();
    if (entry.is_default) return;
  }
}

}  // namespace

void Entry::abandon_process(const DeviceLost& error) const {
  static std::mutex once;  // Builders on other threads must not replace the blame.
  once.lock();
  const Step step(result.id, std::string(text_of(heartbeat().activity)));
  assign(heartbeat().last_words, error.what());
  _exit(1);
}

std::vector<Space> spaces_of(Backend& backend, const Operator& op) {
  const Step step(search_id(backend.name()), "listing its knobs");
  return spaces_or_none(backend, op);
}

Entry enlist_one(Backend& backend, const Operator& op, const Settings& settings,
                 const std::string& id, const std::function<Candidate()>& make) {
  const Step step(id, "building its plan");
  Entry entry = make_entry(backend, make(), id, {});
  screen(entry, op, settings);
  if (entry.pending()) build(entry, settings);
  return entry;
}

std::vector<Entry> enlist(Backend& backend, const Operator& op, const Settings& settings,
                          const Request& request) {
  std::vector<Entry> entries;
  std::vector<Candidate> candidates;
  Entry search = make_entry(backend, {}, search_id(backend.name()), request);
  if (search.pending()) {
    const Step step(search.result.id, "listing its algorithms");
    search.attempt([&] { candidates = candidates_for(backend, op, settings, request); });
  }
  if (!search.pending()) entries.push_back(std::move(search));
  const std::size_t searches = entries.size();
  for (Candidate& candidate : candidates) {
    std::string id = backend.name() + "/" + candidate.name;
    screen(entries.emplace_back(make_entry(backend, std::move(candidate), std::move(id), request)),
           op, settings);
  }
  if (searches > 0) return entries;

  const Selection selection(settings);
  if (!request.one_at_a_time) build_together(entries, settings, selection);
  find_default(entries, settings, selection);
  // Without a default, those that were considered for it show why.
  const bool has_default = std::ranges::any_of(entries, &Entry::is_default);
  std::erase_if(entries, [&](const Entry& entry) {
    const bool considered = !has_default && !entry.alive() &&
                            (entry.candidate.recommended || !entry.candidate.build) &&
                            std::ranges::count(settings.algos, "default") > 0;
    return !entry.is_default && !considered &&
           !selection.includes(entry.result.id, entry.candidate);
  });
  for (Entry& entry : entries) build_alone(entry, settings);
  return entries;
}

}  // namespace dnnbench
