#include "report/json.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/files.h"
#include "report/journal.h"
#include "report/qualification_fields.h"

namespace dnnbench {

namespace {

void head_fields(auto& io, Is<Report> auto& report) {
  io.required("complete", report.complete);
  io.field("environment", report.environment);
  io.field("settings", report.settings);
  io.field("peaks", report.peaks);
  io.optional("sources", report.sources);
  io.optional("not_imported", report.not_imported);
  io.optional("known_failures", report.known_failures);
  io.optional("comparison", report.comparison);
  io.optional("qualification", report.qualification);
  io.optional("shards", report.shards);
  io.optional("missing", report.missing);
}

void require_sense(const AlgorithmResult& algorithm) {
  if (!algorithm.time) return;
  const auto is_duration = [](double value) { return value > 0 && value < HUGE_VAL; };
  const bool sound = is_duration(algorithm.time->estimate.median) &&
                     std::ranges::all_of(algorithm.time->rounds, [&](const Round& round) {
                       return !round.samples_us.empty() &&
                              std::ranges::all_of(round.samples_us, is_duration) &&
                              is_duration(round.yardstick.arithmetic_us.value_or(1)) &&
                              is_duration(round.yardstick.barrier_us.value_or(1));
                     });
  if (!sound)
    throw InputError(" has a time for {} that is missing or not above 0", quote(algorithm.id));
}

Report parse_report(const std::string& text) {
  simdjson::dom::parser parser;
  const std::string_view content = trim(text);
  if (content.empty()) throw InputError("it is empty");
  simdjson::dom::element json;
  if (parser.parse(text).get(json) != simdjson::SUCCESS)
    throw InputError("{}", content.substr(0, 1000).find("\"schema\"") != std::string::npos
                               ? "it is cut short or damaged"
                               : "it is not JSON");
  if (json["schema"].error() != simdjson::SUCCESS || json["results"].error() != simdjson::SUCCESS)
    throw InputError("it is JSON, but --json did not write it");
  JsonReader reader(json);
  std::int64_t schema = 0;
  reader.required("schema", schema);
  if (schema != kReportSchema)
    throw InputError("its schema is {}, and this dnnbench reads {}{}", schema, kReportSchema,
                     schema > kReportSchema ? "; use a newer dnnbench" : "");
  Report report;
  head_fields(reader, report);

  reader.required("results", report.results);
  return report;
}

}  // namespace

void write_derived(JsonWriter& io, const Operator& op) {
  io.field("flops", op.flops());
  io.field("bytes", op.bytes());
  Json tensors;
  for (const TensorSpec& spec : op.tensors()) tensors[spec.name] = tensor_json(spec);
  io.key("tensors") += to_text(tensors);
}

void complete_result(const std::string& line, ProblemResult& result) {
  try {
    result.problem.op = parse_problem(line).op;
  } catch (const InputError& error) {
    throw InputError(".problem {}: {}", quote(line), error.what());
  }
  if (result.problem.count < 1) throw InputError(".count is below 1");
  std::set<std::string_view> ids;
  for (AlgorithmResult& algorithm : result.algorithms) {
    if (!ids.insert(algorithm.id).second) throw InputError(" has {} twice", quote(algorithm.id));
    require_sense(algorithm);
    if (!algorithm.time) continue;
    MedianEstimate& estimate = algorithm.time->estimate;
    if (algorithm.time->rounds.empty()) algorithm.time->rounds = {{{estimate.median}}};
    if (estimate.high == 0) estimate.low = estimate.high = estimate.median;
  }
  rank(result);
}

Json tensor_json(const TensorSpec& spec) {
  return {{"shape", spec.layout.shape},
          {"dtype", name(spec.type)},
          {"role", spec.role == Role::input ? "in" : "out"}};
}

std::string report_json(const Report& report) {
  std::string text;
  {
    JsonWriter writer(text);
    writer.field("schema", kReportSchema);
    head_fields(writer, report);
    writer.field("totals", totals(report));
    writer.key("results") += '[';
    for (const ProblemResult& result : report.results)
      append_json(text += &result == report.results.data() ? "\n" : ",\n", result);
    text += "\n]";
  }
  return text += '\n';
}

Report read_report(const std::filesystem::path& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  try {
    return is_journal(text) ? parse_journal(text).report : parse_report(text);
  } catch (const InputError& error) {
    throw InputError("{} is not a report that can be read: {}", path.string(), error.what());
  }
}

}  // namespace dnnbench
