// The JSON forms that reports, journals and the messages between supervisor and worker share.
#pragma once

#include "report/codec.h"
#include "report/record.h"

namespace dnnbench {

void fields(auto& io, Is<ProbeRecord> auto& probe) {
  io.field("name", probe.name);
  io.field("launches", probe.launches);
  io.field("exact", probe.exact);
  io.field("allowance_used", probe.used);
  io.field("bias_used", probe.bias);
  io.field("rms", probe.rms);
}

void fields(auto& io, Is<ErrorGrid> auto& grid) {
  io.field("row_axes", grid.row_axes);
  io.field("column_axes", grid.column_axes);
  io.field("shape", grid.shape);
  io.field("rows", grid.rows);
}

void fields(auto& io, Is<Mismatch> auto& mismatch) {
  io.field("probe", mismatch.probe);
  io.field("tensor", mismatch.tensor);
  io.field("compared", mismatch.compared);
  io.field("wrong", mismatch.wrong);
  io.field("unwritten", mismatch.unwritten);
  io.field("coordinate", mismatch.coordinate);
  io.field("got", mismatch.got);
  io.optional("expected", mismatch.expected);
  io.field("allowed", mismatch.allowed);
  io.optional("where", mismatch.where);
  io.optional("map", mismatch.map);
}

void fields(auto& io, Is<CheckRecord> auto& check) {
  io.optional("probes", check.probes);
  if (check.probes.empty() && !io.kReads) return;
  io.field("elements", check.elements);
  io.field("elements_compared", check.elements_compared);
  io.field("term_coverage", check.term_coverage);
  io.optional("repeats_identical", check.repeats_identical);
  io.optional("caveat", check.caveat);
  io.optional("behaves_like", check.behaves_like);
  io.optional("mismatch", check.mismatch);
}

void fields(auto& io, Is<Round> auto& round) {
  io.required("samples_us", round.samples_us);
  io.optional("arithmetic_us", round.yardstick.arithmetic_us);
  io.optional("barrier_us", round.yardstick.barrier_us);
}

void fields(auto& io, Is<Timing> auto& time) {
  io.required("median_us", time.estimate.median);
  io.field("low_us", time.estimate.low);
  io.field("high_us", time.estimate.high);
  io.optional("kernel_us", time.kernel_us);
  io.optional("gb_per_s", time.gb_per_s);
  io.optional("share_of_copy", time.share_of_copy);
  io.field("stopped", time.stopped);
  io.optional("throttled", time.throttled);
  io.field("tied_with_best", time.tied_with_best);
  io.field("rounds", time.rounds);
}

void fields(auto& io, Is<AlgorithmResult> auto& algorithm) {
  io.required("id", algorithm.id);
  io.named("status", algorithm.verdict.status, kStatusNames);
  io.optional("reason", algorithm.verdict.reason);
  io.optional("known_failure", algorithm.known_failure);
  io.optional("arithmetic", algorithm.arithmetic);
  io.field("deterministic", algorithm.deterministic);
  io.optional("notes", algorithm.notes);
  io.optional("workspace_bytes", algorithm.workspace_bytes);
  io.field("check", algorithm.verdict.check);
  io.optional("output_hash", algorithm.output_hash);
  io.optional("time", algorithm.time);
  io.optional("rerun", algorithm.rerun);
}

void fields(auto& io, Is<SearchRecord> auto& search) {
  io.field("tried", search.tried);
  io.field("timed", search.timed);
  io.field("seconds", search.seconds);
  io.optional("abandoned", search.abandoned);
  io.field("finished", search.finished);
}

void fields(auto& io, Is<DeviceInfo> auto& device) {
  io.field("name", device.name);
  io.optional("driver", device.driver);
  io.field("free_bytes", device.memory_bytes);
  io.field("is_host", device.is_host);
  io.optional("backends", device.backends);
  io.optional("pci_address", device.pci_address);
  if (io.kReads || device.processors > 0) io.field("sm_count", device.processors);
}

void fields(auto& io, Is<LibraryInfo> auto& library) {
  io.field("name", library.name);
  io.field("version", library.version);
  io.field("path", library.path);
  io.optional("backend", library.backend);
  io.optional("stamp", library.stamp);
}

void fields(auto& io, Is<Environment> auto& environment) {
  io.field("version", environment.version);
  io.field("host", environment.host);
  io.field("cpu", environment.cpu);
  io.field("threads", environment.threads);
  io.field("backends", environment.backends);
  io.field("devices", environment.devices);
  io.field("libraries", environment.libraries);
  io.field("variables", environment.variables);
  io.optional("loaded", environment.loaded);
}

void fields(auto& io, Is<Settings> auto& settings) {
  io.named("mode", settings.mode, std::array{"list", "check", "bench"});
  io.field("backends", settings.backends);
  io.optional("library_path", settings.library_path);
  io.optional("target", settings.target);
  io.field("device", settings.device);
  io.field("threads", settings.threads);
  io.optional("algo", settings.algos);
  io.optional("exclude", settings.excludes);
  io.field("deterministic", settings.deterministic);
  io.field("workspace_limit_bytes", settings.workspace_limit);
  io.field("timeout_s", settings.timeout_seconds);
  io.field("seed", settings.check.seed);
  io.field("repeat", settings.check.repeat);
  io.field("align", settings.check.misalign);
  io.field("reference_budget_gflop", settings.check.reference_gflop);
  io.optional("inputs", settings.inputs);
  io.named("cache", settings.cache, std::array{"warm", "cold"});
  io.named("launch", settings.graph_launch, std::array{"direct", "graph"});
  io.optional("plans", settings.plans);
  io.field("search_s", settings.search_seconds);
  io.field("max_time_s", settings.race.budget_seconds);
  io.field("rounds", settings.rounds);
}

void fields(auto& io, Is<Peaks> auto& peaks) {
  io.field("gflop_per_s", peaks.gflop_per_s);
  io.optional("copy_gb_per_s", peaks.copy_gb_per_s);
}

void fields(auto& io, Is<Source> auto& source) {
  io.required("label", source.label);
  io.field("environment", source.environment);
  io.field("settings", source.settings);
  io.field("peaks", source.peaks);
}

void fields(auto& io, Is<KnownFailure> auto& entry) {
  io.field("origin", entry.origin);
  io.field("problem", entry.problem);
  io.field("algorithm", entry.algorithm);
  io.optional("statuses", entry.statuses);
  io.field("reason", entry.reason);
  io.field("failed", entry.failed);
  io.field("passed", entry.passed);
  io.field("problems", entry.problems);
}

void fields(auto& io, Is<TimeChange> auto& time) {
  io.field("role", time.role);
  io.field("old_id", time.old_id);
  io.field("old_us", time.old_us);
  io.field("new_us", time.new_us);
  io.field("ratio", time.ratio);
  io.field("low", time.low);
  io.field("high", time.high);
  io.optional("machine", time.machine);
  io.field("old_rounds", time.old_rounds);
  io.field("new_rounds", time.new_rounds);
}

void fields(auto& io, Is<Change> auto& change) {
  io.named("effect", change.effect, kEffectNames);
  io.required("kind", change.kind);
  io.field("problem", change.problem);
  io.field("name", change.name);
  io.optional("algorithm", change.algorithm);
  io.field("detail", change.detail);
  io.optional("time", change.time);
  io.optional("rerun", change.rerun);
}

void fields(auto& io, Is<ReportChanges> auto& comparison) {
  io.required("baseline", comparison.baseline);
  io.field("threshold", comparison.threshold);
  io.optional("remarks", comparison.remarks);
  io.field("changes", comparison.changes);
}

// What follows from the problem's string.
void write_derived(JsonWriter& io, const Operator& op);
// Throws InputError unless the result that was read makes sense; then names its winners.
void complete_result(const std::string& line, ProblemResult& result);

void fields(auto& io, Is<ProblemResult> auto& result) {
  constexpr bool kReads = std::remove_reference_t<decltype(io)>::kReads;
  std::string line = kReads ? "" : result.problem.op->to_string();
  io.required("problem", line);
  io.field("name", result.problem.name);
  io.field("count", result.problem.count);
  io.optional("variant", result.problem.variant);
  io.optional("source", result.source);
  if constexpr (!kReads) write_derived(io, *result.problem.op);
  io.nullable("best", result.best);
  io.nullable("best_no_workspace", result.best_no_workspace);
  io.nullable("default", result.default_choice);
  io.optional("error", result.error);
  io.optional("search", result.search);
  io.required("algorithms", result.algorithms);
  if constexpr (kReads) complete_result(line, result);
}

void fields(auto& io, Is<SavedPlan> auto& plan) {
  io.field("id", plan.id);
  io.optional("serialized", plan.serialized);
}

void fields(auto& io, Is<Total> auto& total) {
  io.field("variant", total.variant);
  io.field("problems", total.problems);
  io.field("left_out", total.left_out);
  io.field("flops", total.flops);
  io.field("best_us", total.best_us);
  io.optional("default_us", total.default_us);
  io.optional("best_no_workspace_us", total.best_no_workspace_us);
}

void fields(auto& io, Is<Shards> auto& shards) {
  io.required("count", shards.count);
  if (shards.count < 1 || shards.count > kMostShards)
    throw InputError(".count is not between 1 and {}", kMostShards);
  io.required("held", shards.held);
  io.required("sweep", shards.sweep);
}

}  // namespace dnnbench
