#include <algorithm>

#include "render/formats.h"
#include "render/summary.h"

namespace dnnbench {
namespace {

// A comment on GitHub holds 65,536 characters, and there are two tables.
constexpr std::size_t kMostTableBytes = 28'000;
constexpr std::size_t kMostCellBytes = 400;

// In a code span nothing is markup, a link or a mention. Only a table's bar needs an escape there.
std::string literal(std::string_view given) {
  const std::string whole =
      printable(given.substr(0, kMostCellBytes)) + (given.size() > kMostCellBytes ? "..." : "");
  std::string text;
  std::string fence = "`";
  for (const char letter : whole)
    text +=
        letter == '|' ? std::string(text.ends_with('\\') ? " \\|" : "\\|") : std::string(1, letter);
  while (text.find(fence) != std::string::npos) fence += '`';
  return text.empty() ? text
                      : fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string table(std::string text, const std::vector<Strings>& rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (text.size() > kMostTableBytes)
      return text + fmt::format("\n{} more are in the full report.\n", rows.size() - i);
    text += "| " + join(rows[i], " | ") + " |\n";
  }
  return rows.empty() ? "" : text;
}

std::string attention_table(const std::vector<Change>& changes) {
  std::vector<Strings> rows;
  for (const Change& change : changes) {
    if (change.effect != Effect::same)
      rows.push_back(
          {std::string(change.effect == Effect::fails ? "**fails**" : name(change.effect)),
           literal(change.kind), literal(problem_label(change.problem, change.name)),
           literal(change.algorithm), literal(detail_text(change))});
  }
  return table("\n| Effect | What | Problem | Algorithm | Detail |\n|---|---|---|---|---|\n", rows);
}

std::string times_table(const Report& report) {
  std::vector<Strings> rows;
  for (const ProblemResult& result : report.results) {
    const Timing* const best = result.time_of(result.best);
    const Timing* const usual = result.time_of(result.default_choice);
    if (best != nullptr)
      rows.push_back(
          {literal(problem_label(result.problem.op->to_string(),
                                 std::string(trim(result.problem.name + " " + result.source)))),
           literal(result.best), format_duration(best->estimate.median),
           usual != nullptr ? fmt::format("{:.2f}x", usual->estimate.median / best->estimate.median)
                            : ""});
  }
  return table("| Problem | Best | Median | Default against it |\n|---|---|---:|---:|\n", rows);
}

std::string devices_table(const Qualification& qualification) {
  std::vector<Strings> rows = device_rows(qualification);
  const std::string head = fmt::format("\n| {} |\n|{}\n", join(rows.front(), " | "),
                                       join(Strings(rows.front().size(), "---|"), ""));
  rows.erase(rows.begin());
  for (Strings& row : rows) std::ranges::transform(row, row.begin(), literal);
  return table(head, rows);
}

std::string unchanged_table(const std::vector<Change>& changes) {
  std::vector<Strings> rows;
  for (const Change& change : changes) {
    if (change.effect == Effect::same && change.time)
      rows.push_back({literal(problem_label(change.problem, change.name)),
                      literal(change.time->role), format_duration(change.time->old_us),
                      format_duration(change.time->new_us), ratio_text(*change.time)});
  }
  return table("| Problem | Time of | Old | New | Change |\n|---|---|---:|---:|---:|\n", rows);
}

}  // namespace

std::string markdown_report(const Report& report) {
  std::string text =
      fmt::format("## dnnbench: {}\n\n{}\n\n", outcome_word(report), verdict_text(report));
  Strings lines = setting_lines(report);
  lines.resize(std::min<std::size_t>(lines.size(), 12));
  for (const std::string& line : lines) text += "- " + literal(line) + "\n";
  const std::vector<Change> changes = attention_list(report);
  text += attention_table(changes);
  if (report.qualification) return text + devices_table(*report.qualification);
  if (const std::string times = report.comparison ? unchanged_table(changes) : times_table(report);
      !times.empty())
    text += fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n",
                        report.comparison ? "Unchanged times" : "Times", times);
  return text;
}

}  // namespace dnnbench
