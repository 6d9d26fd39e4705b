// Google Benchmark's JSON, with a round as a repetition, so that its U test sees independent
// values.
#include "gate/compare.h"
#include "render/formats.h"
#include "report/codec.h"

namespace dnnbench {
namespace {

struct Entry {
  std::string name;
  std::int64_t family;
  const ProblemResult& result;
  const AlgorithmResult& algorithm;

  // The caller adds the rest.
  void start(JsonWriter& io, bool aggregate, std::size_t repetitions) const {
    io.field("name", aggregate ? name + "_median" : name);
    io.field("family_index", family);
    io.field("per_family_instance_index", 0);
    io.field("run_name", name);
    io.field("run_type", std::string_view(aggregate ? "aggregate" : "iteration"));
    io.field("repetitions", repetitions);
    io.field("threads", 1);
    io.field("time_unit", std::string_view("us"));
  }

  void add_time(JsonWriter& io, std::size_t iterations, double microseconds) const {
    io.field("iterations", iterations);
    io.field("real_time", microseconds);
    io.field("cpu_time", microseconds);
    io.field("items_per_second", result.problem.op->flops() / microseconds * 1e6);
    io.field("bytes_per_second", result.problem.op->bytes() / microseconds * 1e6);
  }

  void append_to(std::string& text) const {
    const auto next = [&]() -> std::string& { return text += text.back() == '[' ? "\n" : ",\n"; };
    const Timing* const time = result.time_of(algorithm.id);
    if (time == nullptr) {
      JsonWriter io(next());
      start(io, false, 1);
      io.field("error_occurred", true);
      return io.field("error_message",
                      fmt::format("{}: {}", dnnbench::name(algorithm.verdict.status),
                                  algorithm.verdict.reason));
    }
    for (std::size_t i = 0; i < time->rounds.size(); ++i) {
      JsonWriter io(next());
      start(io, false, time->rounds.size());
      io.field("repetition_index", i);
      add_time(io, time->rounds[i].samples_us.size(),
               estimate_median(time->rounds[i].samples_us).median);
    }
    if (time->rounds.size() == 1) return;
    JsonWriter io(next());
    start(io, true, time->rounds.size());
    io.field("aggregate_name", std::string_view("median"));
    io.field("aggregate_unit", std::string_view("time"));
    add_time(io, time->rounds.size(), time->estimate.median);
  }
};

}  // namespace

std::string gbench_report(const Report& report) {
  std::string text = "{\"context\":";
  {
    JsonWriter context(text);
    context.field("host_name", report.environment.host);
    context.field("executable", "dnnbench " + report.environment.version);
    context.field("num_cpus", report.environment.threads);
    context.field("device", devices_text(report.environment));
    context.field("libraries", libraries_text(report.environment));
    context.field("json_schema_version", 1);
  }
  text += ",\n\"benchmarks\":[";
  std::int64_t family = 0;
  for (const ProblemResult& result : report.results) {
    const std::string problem =
        (result.source.empty() ? "" : result.source + "/") + result.problem.op->to_string();
    for (const AlgorithmResult& algorithm : result.algorithms) {
      if (algorithm.time || is_finding(algorithm.verdict.status))
        Entry{problem + "/" + algorithm.id, family++, result, algorithm}.append_to(text);
    }
  }
  return text + "\n]}\n";
}

}  // namespace dnnbench
