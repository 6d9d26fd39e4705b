#include <algorithm>

#include "render/formats.h"
#include "render/summary.h"

namespace dnnbench {
namespace {

// A spreadsheet would run a cell that starts like a formula, even in quotes.
std::string text_cell(std::string_view given) {
  std::string text = printable(given);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\" ") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

template <class T>
std::string number_cell(const std::optional<T>& value) {
  if constexpr (std::is_integral_v<T>)
    return value ? std::to_string(*value) : "";
  else
    return value ? fmt::format("{:.6g}", *value) : "";
}

std::string algorithm_rows(const Report& report) {
  std::string text =
      "problem,name,count,source,algorithm,status,best,default,median_us,low_us,high_us,rounds,"
      "gflop_per_s,gb_per_s,workspace_bytes,allowance_used,deterministic,reason,known_failure,"
      "rerun\r\n";
  for (const ProblemResult& result : report.results) {
    const Problem& problem = result.problem;
    const std::string start =
        fmt::format("{},{},{},{}", text_cell(problem.op->to_string()), text_cell(problem.name),
                    problem.count, text_cell(result.source));
    if (result.algorithms.empty())
      text += fmt::format("{},,unchecked,,,,,,,,,,,,{},,\r\n", start, text_cell(result.error));
    for (const AlgorithmResult& algorithm : result.algorithms) {
      std::string times = ",,,,,";
      if (const auto& time = algorithm.time)
        times = fmt::format("{:.6g},{:.6g},{:.6g},{},{:.6g},{}", time->estimate.median,
                            time->estimate.low, time->estimate.high, time->rounds.size(),
                            problem.op->flops() / time->estimate.median / 1e3,
                            number_cell(time->gb_per_s));
      const CheckRecord& check = algorithm.verdict.check;
      text += fmt::format(
          "{},{},{},{},{},{},{},{},{},{},{},{}\r\n", start, text_cell(algorithm.id),
          name(algorithm.verdict.status), algorithm.id == result.best,
          algorithm.id == result.default_choice, times, number_cell(algorithm.workspace_bytes),
          number_cell(check.probes.empty() ? std::nullopt : std::optional(allowance_used(check))),
          algorithm.deterministic, text_cell(algorithm.verdict.reason),
          text_cell(algorithm.known_failure), text_cell(algorithm.rerun));
    }
  }
  return text;
}

std::string change_rows(const Report& report) {
  std::string text =
      "problem,name,effect,kind,algorithm,role,old_algorithm,old_us,new_us,ratio,low,high,detail,"
      "rerun\r\n";
  for (const Change& change : attention_list(report)) {
    std::string times = ",,,,,,";
    if (const auto& time = change.time)
      times = fmt::format("{},{},{:.6g},{:.6g},{:.4f},{:.4f},{:.4f}", text_cell(time->role),
                          text_cell(time->old_id), time->old_us, time->new_us, time->ratio,
                          time->low, time->high);
    text += fmt::format("{},{},{},{},{},{},{},{}\r\n", text_cell(change.problem),
                        text_cell(change.name), name(change.effect), text_cell(change.kind),
                        text_cell(change.algorithm), times, text_cell(change.detail),
                        text_cell(change.rerun));
  }
  return text;
}

std::string device_lines(const Qualification& qualification) {
  std::string text;
  for (Strings& row : device_rows(qualification)) {
    std::ranges::transform(row, row.begin(), text_cell);
    text += join(row, ",") + "\r\n";
  }
  return text;
}

}  // namespace

std::string csv_report(const Report& report) {
  if (report.qualification) return device_lines(*report.qualification);
  return report.comparison ? change_rows(report) : algorithm_rows(report);
}

}  // namespace dnnbench
