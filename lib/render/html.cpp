// Puts the report's data and the files of page/ into one document. The page draws itself.
#include "core/files.h"
#include "render/formats.h"
#include "render/summary.h"
#include "report/json_fields.h"

namespace dnnbench {
namespace {

// Beyond this many in all, each problem keeps only its leading algorithms and its findings.
constexpr std::size_t kMostAlgorithms = 40'000;
constexpr std::size_t kMostSamples = 24;

double rounded(double value) {
  return value < 1e30 ? std::strtod(fmt::format("{:.4g}", value).c_str(), nullptr) : 1e30;
}

// Evenly spaced quantiles stand for many values.
std::vector<double> thinned(std::vector<double> values, std::size_t most) {
  std::ranges::sort(values);
  std::vector<double> kept(std::min(values.size(), most));
  for (std::size_t i = 0; i < kept.size(); ++i)
    kept[i] = rounded(values[i * (values.size() - 1) / std::max<std::size_t>(kept.size() - 1, 1)]);
  return kept;
}

void write_algorithm(JsonWriter io, const AlgorithmResult& algorithm, std::size_t samples) {
  const CheckRecord& check = algorithm.verdict.check;
  io.field("id", algorithm.id);
  io.field("status", name(algorithm.verdict.status));
  io.optional("reason", algorithm.verdict.reason);
  io.optional("known", algorithm.known_failure);
  io.optional("caveat", check.caveat);
  io.optional("workspace", algorithm.workspace_bytes);
  io.field("rerun", algorithm.rerun);
  io.optional("mismatch", check.mismatch);
  if (!check.probes.empty())
    io.field("used",
             rounded(std::max(allowance_used(check), allowance_used(check, &ProbeRecord::bias))));
  if (!algorithm.time) return;
  std::vector<double> all;
  std::vector<double> medians;
  for (const Round& round : algorithm.time->rounds) {
    all.insert(all.end(), round.samples_us.begin(), round.samples_us.end());
    medians.push_back(estimate_median(round.samples_us).median);
  }
  io.field("us", rounded(algorithm.time->estimate.median));
  io.optional("throttled", algorithm.time->throttled);
  io.field("samples", thinned(all, samples));
  io.field("rounds", thinned(medians, samples));
}

void write_result(JsonWriter io, const ProblemResult& result, Mode mode, std::size_t most) {
  const Operator& op = *result.problem.op;
  io.field("problem", op.to_string());
  io.field("name", result.problem.name);
  io.field("count", result.problem.count);
  io.optional("variant", result.problem.variant);
  io.optional("source", result.source);
  const std::string_view otherwise = has_answer(result, mode) ? "passes" : "no verdict";
  io.field("status", result.has_finding() ? "fails" : otherwise);
  io.field("flops", op.flops());
  io.field("bytes", op.bytes());
  io.field("type", peak_type(op.types));
  io.optional("best", result.best);
  io.optional("default", result.default_choice);
  io.optional("error", result.error);
  std::map<std::string, std::int64_t> untried;
  std::int64_t left_out = 0;
  std::int64_t least_workspace = kLargestSize;
  std::string& text = io.key("algorithms") += '[';
  for (std::size_t position = 0; const AlgorithmResult& algorithm : result.algorithms) {
    const Status status = algorithm.verdict.status;
    // They come by time, so one that needs less workspace than all before it is on the front.
    const bool on_front = algorithm.time && algorithm.workspace_bytes < least_workspace;
    if (on_front) least_workspace = algorithm.workspace_bytes.value_or(0);
    if (status >= Status::skipped) {
      ++untried[most < 10 ? std::string(name(status))
                          : fmt::format("{}: {}", name(status), algorithm.verdict.reason)];
    } else if (position++ < most || is_finding(status) || on_front ||
               algorithm.id == result.default_choice) {
      write_algorithm(JsonWriter(text.back() == '[' ? text : text += ','), algorithm,
                      most < 10 ? 7 : kMostSamples);
    } else {
      ++left_out;
    }
  }
  text += ']';
  io.field("untried", untried);
  io.field("left_out", left_out);
}

std::string page_data(const Report& report) {
  std::string text;
  {
    JsonWriter io(text);
    io.field("outcome", outcome_word(report));
    io.field("verdict", verdict_text(report));
    std::map<std::string, Peaks> peaks{{"", report.peaks}};
    for (const Source& source : report.sources) peaks[source.label] = source.peaks;
    io.field("lines", setting_lines(report));
    if (report.qualification) io.field("devices", device_rows(*report.qualification));
    io.field("peaks", peaks);
    if (report.comparison) io.field("threshold", report.comparison->threshold);
    std::vector<Change> changes = attention_list(report);
    for (Change& change : changes) {
      change.detail = detail_text(change);
      if (change.effect == Effect::same) change.rerun.clear();
    }
    io.field("changes", changes);
    const std::size_t most =
        std::max<std::size_t>(kMostAlgorithms / std::max<std::size_t>(report.results.size(), 1), 2);
    io.key("results") += '[';
    for (const ProblemResult& result : report.results)
      write_result(JsonWriter(text.back() == '[' ? text : text += ",\n"), result,
                   report.settings.mode, most);
    text += ']';
  }
  // Without a '<', no name can end the element that holds the data.
  std::string safe;
  safe.reserve(text.size());
  for (const char letter : text) letter == '<' ? safe.append("\\u003c") : safe.append(1, letter);
  return safe;
}

// The modules in the order of their dependencies, as one.
std::string page_script() {
  std::string script;
  for (const char* module :
       {"dom.js", "table.js", "plot.js", "overview.js", "detail.js", "main.js"}) {
    std::string text = read_file(data_directory() / "page" / module);
    for (std::size_t at = 0; (at = text.find("\nimport ")) != std::string::npos;)
      text.erase(at, text.find(';', at) + 1 - at);
    script += text;
  }
  return script;
}

}  // namespace

std::string html_report(const Report& report) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>dnnbench: {0}</title>
<style>
{1}</style>
</head>
<body>
<noscript><h1>{0}</h1><p>{2}</p><p>The rest needs JavaScript.</p></noscript>
<script type="application/json" id="data">{3}</script>
<script type="module">
{4}</script>
</body>
</html>
)",
                     outcome_word(report), read_file(data_directory() / "page/style.css"),
                     verdict_text(report), page_data(report), page_script());
}

}  // namespace dnnbench
