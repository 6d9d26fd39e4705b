#include "worker/enlist.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>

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
  entry.result.notes = entry.candidate.notes;
  return entry;
}

void screen(Entry& entry, const Operator& op, const Settings& settings) {
  if (!entry.pending()) return;
  const Candidate& candidate = entry.candidate;
  if (!candidate.unsupported.empty()) {
    entry.conclude(Status::unsupported, candidate.unsupported);
  } else if (std::string reason = objection(candidate.arithmetic, op.precision());
             !reason.empty()) {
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

std::vector<Entry> enlist(Backend& backend, const Operator& op, const Settings& settings,
                          const Request& request) {
  std::vector<Entry> entries;
  std::vector<Candidate> candidates;
  Entry search = make_entry(backend, {}, search_id(backend.name()), request);
  if (search.pending()) {
    const Step step(search.result.id, "listing its algorithms");
    search.attempt([&] { candidates = backend.offer(op); });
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
