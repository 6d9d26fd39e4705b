#include "render/text_report.h"

#include <algorithm>
#include "render/summary.h"

namespace dnnbench {
namespace {

Cell status_cell(Status status) {
  if (status == Status::pass) return {"pass", Colour::green};
  return {std::string(name(status)), is_finding(status) ? Colour::red : Colour::yellow};
}

Strings details(const AlgorithmResult& algorithm) {
  if (algorithm.verdict.status == Status::pass) return {};
  Strings lines{algorithm.verdict.reason};
  if (!algorithm.known_failure.empty())
    lines.push_back("known failure: " + algorithm.known_failure);
  if (is_finding(algorithm.verdict.status)) lines.push_back("rerun: " + algorithm.rerun);
  return lines;
}

Strings remarks(const ProblemResult& result, const AlgorithmResult& algorithm) {
  const CheckRecord& check = algorithm.verdict.check;
  Strings words;
  if (algorithm.id == result.best) words.emplace_back("best");
  if (algorithm.time && algorithm.time->tied_with_best) words.emplace_back("tie");
  if (std::ranges::count(algorithm.notes, kFoundBySearch) > 0) words.emplace_back("searched");
  if (algorithm.id == result.default_choice) words.emplace_back("default");
  if (algorithm.time && algorithm.time->kernel_us)
    words.push_back("kernel " + format_duration(*algorithm.time->kernel_us));
  if (algorithm.time && !algorithm.time->throttled.empty())
    words.push_back("throttled by " + join(algorithm.time->throttled, " and "));
  if (algorithm.verdict.status != Status::pass) return words;
  if (!check.behaves_like.empty()) words.push_back("behaves like " + check.behaves_like);
  return words;
}

std::string workspace_text(const AlgorithmResult& algorithm) {
  return algorithm.workspace_bytes ? format_bytes(*algorithm.workspace_bytes) : "";
}

std::string rate_text(double flops, double microseconds) {
  const double rate = flops / microseconds / 1e3;
  return fmt::format("{:.{}f}", rate, rate < 100 ? 2 : 0);
}

std::vector<Cell> timing_cells(const ProblemResult& result, const AlgorithmResult& algorithm) {
  const AlgorithmResult* best = result.find(result.best);
  if (!algorithm.time || best == nullptr || !best->time) return {{}, {}, {}, {}, {}};
  const MedianEstimate& time = algorithm.time->estimate;
  const bool repeated = algorithm.time->rounds.front().samples_us.size() > 1;
  return {
      format_duration(time.median),
      repeated ? fmt::format("{:.1f}%", 100 * time.relative_spread()) : "",
      fmt::format("{:.2f}x", time.median / best->time->estimate.median),
      rate_text(algorithm.time->gb_per_s ? result.problem.op->bytes() : result.problem.op->flops(),
                time.median),
      algorithm.time->share_of_copy ? fmt::format("{:.0f}%", 100 * *algorithm.time->share_of_copy)
                                    : ""};
}

std::vector<Cell> checking_cells(const CheckRecord& check) {
  if (check.probes.empty()) return {{}, {}, {}};
  const auto share = [](double value) {
    return value < 10 ? fmt::format("{:.0f}%", 100 * value) : ">999%";
  };
  std::string repeats;
  if (check.repeats_identical) repeats = *check.repeats_identical ? "identical" : "vary";
  return {share(allowance_used(check)), share(allowance_used(check, &ProbeRecord::bias)), repeats};
}

bool was_tried(const AlgorithmResult& algorithm) {
  return algorithm.verdict.status < Status::skipped;
}

Table algorithm_table(const ProblemResult& result, Mode mode) {
  Table table(mode == Mode::check
                  ? Strings{"algorithm", "status", ">error/limit", ">bias/limit", "repeats",
                            ">workspace", ""}
                  : Strings{"algorithm", "status", ">median", ">+/-", ">vs best",
                            result.problem.op->is_memory_bound() ? ">GB/s" : ">GFLOP/s", ">of copy",
                            ">workspace", ""});
  for (const AlgorithmResult& algorithm : result.algorithms) {
    if (!was_tried(algorithm)) continue;
    const bool listed = mode == Mode::list && algorithm.verdict.status == Status::unchecked;
    std::vector<Cell> cells = mode == Mode::check ? checking_cells(algorithm.verdict.check)
                                                  : timing_cells(result, algorithm);
    cells.insert(cells.begin(),
                 {algorithm.id, listed ? Cell{} : status_cell(algorithm.verdict.status)});
    Strings words = remarks(result, algorithm);
    if (listed && !algorithm.arithmetic.empty()) words.push_back(algorithm.arithmetic);
    if (listed) words.insert(words.end(), algorithm.notes.begin(), algorithm.notes.end());
    cells.insert(cells.end(), {workspace_text(algorithm), join(words, ", ")});
    table.add(std::move(cells), listed ? Strings{} : details(algorithm));
  }
  return table;
}

// Algorithms that did not run, a line per reason.
std::string untried_text(const ProblemResult& result, const Palette& palette, bool verbose) {
  std::vector<std::pair<std::string, Strings>> groups;
  std::int64_t hidden = 0;
  const bool explain_all = verbose || std::ranges::none_of(result.algorithms, was_tried);
  for (const AlgorithmResult& algorithm : result.algorithms) {
    if (was_tried(algorithm)) continue;
    if (algorithm.verdict.status == Status::unsupported && !explain_all) {
      ++hidden;
      continue;
    }
    const std::string label =
        fmt::format("{} ({})", name(algorithm.verdict.status), algorithm.verdict.reason);
    auto group =
        std::ranges::find_if(groups, [&](const auto& entry) { return entry.first == label; });
    if (group == groups.end()) group = groups.insert(group, {label, {}});
    group->second.push_back(algorithm.id);
  }
  std::string text;
  for (auto& [label, ids] : groups) {
    if (ids.size() > 3 && !verbose)
      ids = {ids[0], ids[1], fmt::format("and {} more", ids.size() - 2)};
    text += fmt::format("  {}\n", palette(Colour::dim, label + ": " + join(ids, ", ")));
  }
  if (hidden > 0)
    text += fmt::format(
        "  {}\n", palette(Colour::dim, fmt::format("{} unsupported (--verbose says why)", hidden)));
  return text;
}

std::string winners_text(const ProblemResult& result) {
  const AlgorithmResult* best = result.find(result.best);
  if (best == nullptr || !best->time) return {};
  const double fastest = best->time->estimate.median;
  std::string text = fmt::format("  best: {}, {}\n", best->id, format_duration(fastest));
  const auto against_best = [&](std::string_view role, const std::string& id) {
    const AlgorithmResult* other = result.find(id);
    if (other == nullptr) return;
    std::string standing(name(other->verdict.status));
    if (other == best) {
      standing = "the best";
    } else if (other->time) {
      standing = other->time->tied_with_best
                     ? "tied with the best"
                     : fmt::format("{:.0f}% slower than the best",
                                   100 * (other->time->estimate.median / fastest - 1));
    }
    text += fmt::format("  {}: {}, {}\n", role, id, standing);
  };
  against_best("best without workspace", result.best_no_workspace);
  against_best("default", result.default_choice);
  return text;
}

std::string coverage_text(const ProblemResult& result) {
  for (const AlgorithmResult& algorithm : result.algorithms) {
    const CheckRecord& check = algorithm.verdict.check;
    if (check.elements_compared < check.elements) {
      return fmt::format("  sampled: {} of {} elements were compared{}\n", check.elements_compared,
                         check.elements,
                         result.problem.op->types.output == DataType::i8
                             ? ""
                             : ", and all were scanned for poison and NaN");
    }
  }
  return {};
}

std::string search_text(const ProblemResult& result) {
  if (!result.search) return {};
  const SearchRecord& search = *result.search;
  if (search.tried == 0) return "  search: no selected algorithm has knobs to try\n";
  return fmt::format(
      "  search: {} tried in {:.1f} s, of which {} ran{}\n", counted(search.tried, "configuration"),
      search.seconds, search.timed,
      search.abandoned.empty()
          ? ""
          : fmt::format("; it gave up on {} after many findings", join(search.abandoned, ", ")));
}

// A line for each distinct limit on what the passes prove.
std::string caveats_text(const ProblemResult& result) {
  std::map<std::string, Strings> groups;
  for (const AlgorithmResult& algorithm : result.algorithms) {
    if (algorithm.verdict.status == Status::pass)
      groups[algorithm.verdict.check.caveat].push_back(algorithm.id);
  }
  std::string text;
  for (const auto& [caveat, ids] : groups) {
    const std::string others = ids.size() > 1 ? fmt::format(" and {} more", ids.size() - 1) : "";
    if (!caveat.empty()) text += fmt::format("  limit for {}{}: {}\n", ids.front(), others, caveat);
  }
  return text;
}

std::string totals_text(const Report& report, const Palette& palette) {
  const auto duration = [](const std::optional<double>& value) {
    return value ? format_duration(*value) : "";
  };
  Table table(
      {"", ">problems", ">best", ">GFLOP/s", ">no workspace", ">default", ">default/best", ""});
  for (const Total& total : totals(report)) {
    const bool timed = total.problems > 0;
    std::vector<Cell> cells{
        total.variant,
        std::to_string(total.problems),
        {},
        {},
        {},
        {},
        {},
        total.left_out > 0 ? fmt::format("without {} untimed", total.left_out) : ""};
    if (timed) {
      cells[2] = format_duration(total.best_us);
      cells[3] = rate_text(total.flops, total.best_us);
      cells[4] = duration(total.best_no_workspace_us);
      cells[5] = duration(total.default_us);
      if (total.default_us) cells[6] = fmt::format("{:.2f}x", *total.default_us / total.best_us);
    }
    table.add(std::move(cells));
  }
  const std::string rows = table.render(palette);
  return rows.empty()
             ? rows
             : fmt::format("\n{}\n{}", palette(Colour::bold, "Totals, weighted by count"), rows);
}

Colour colour_of(Effect effect) {
  return std::array{Colour::red, Colour::yellow, Colour::none, Colour::green, Colour::dim}.at(
      static_cast<std::size_t>(effect));
}

// What has already been printed with its problem needs no details again.
std::string attention_text(const Report& report, const Palette& palette) {
  Table table({"status", "algorithm", "problem"});
  for (const Change& change : attention_list(report)) {
    const bool is_new =
        (change.effect == Effect::note && change.rerun.empty()) || change.kind == "never reported";
    if ((report.results.size() > 1 && !change.problem.empty()) || is_new)
      table.add({{change.kind, colour_of(change.effect)}, change.algorithm, change.problem},
                is_new ? Strings{change.detail} : Strings{});
  }
  const std::string rows = table.render(palette);
  return rows.empty() ? rows : "\n" + rows;
}

std::string comparison_text(const Report& report, const Palette& palette, bool verbose) {
  constexpr std::int64_t kMostUnchanged = 40;
  std::string text = "\n";
  for (const std::string& line : baseline_lines(report)) text += printable(line) + "\n";
  const std::int64_t unchanged = report.comparison ? report.comparison->count(Effect::same) : 0;
  Table times({"problem", "time of", ">old", ">new", ">change (90% interval)", ">rounds", ""});
  Table others({"effect", "what", "algorithm", "problem"});
  for (const Change& change : attention_list(report)) {
    if (change.effect == Effect::same && unchanged > kMostUnchanged && !verbose) continue;
    if (const auto& time = change.time)
      times.add({problem_label(change.problem, change.name),
                 time->role,
                 format_duration(time->old_us),
                 format_duration(time->new_us),
                 ratio_text(*time),
                 fmt::format("{}, {}", time->old_rounds, time->new_rounds),
                 {change.effect == Effect::same ? "" : change.kind, colour_of(change.effect)}});
    if (change.effect == Effect::same || (change.time && change.effect == Effect::improves))
      continue;
    Strings lines{detail_text(change),
                  change.effect <= Effect::inconclusive && !change.rerun.empty()
                      ? "rerun: " + change.rerun
                      : ""};
    std::erase(lines, "");
    others.add({{std::string(name(change.effect)), colour_of(change.effect)},
                change.kind,
                change.algorithm,
                problem_label(change.problem, change.name)},
               lines);
  }
  for (const std::string& rows : {times.render(palette), others.render(palette)})
    text += rows.empty() ? rows : "\n" + rows;
  return text;
}

std::string fleet_text(const Report& report, const Qualification& qualification,
                       const Palette& palette, bool verbose) {
  constexpr std::size_t kMostRows = 32;
  const auto shown = [&](std::size_t count) {
    return verbose ? count : std::min(count, kMostRows);
  };
  const auto rest = [&](std::size_t count) {
    return shown(count) < count
               ? fmt::format("  and {} more (--verbose shows all)\n", count - shown(count))
               : "";
  };
  std::string text;
  for (const std::string& line : qualification_lines(qualification)) text += printable(line) + "\n";
  const std::vector<Change> changes = attention_list(report);
  Table reasons({"what", "device", "algorithm", "problem"});
  for (const Change& change : std::span(changes).first(shown(changes.size()))) {
    Strings lines{change.detail};
    if (!change.rerun.empty()) lines.push_back("rerun: " + change.rerun);
    reasons.add(
        {{change.kind, colour_of(change.effect)}, change.name, change.algorithm, change.problem},
        lines);
  }
  if (!changes.empty()) text += "\n" + reasons.render(palette) + rest(changes.size());
  std::vector<Strings> rows = device_rows(qualification);
  const auto first_figure = std::ranges::find(rows.front(), "checks");
  for (std::string& heading : std::span(first_figure, rows.front().end())) heading.insert(0, ">");
  Table devices(rows.front());
  for (const Strings& row : std::span(rows).subspan(1, shown(rows.size() - 1))) {
    std::vector<Cell> cells(row.begin(), row.end());
    const Colour otherwise =
        row.at(1) == "fail" || row[1] == "missing" ? Colour::red : Colour::yellow;
    cells[1].colour = row[1] == "pass" ? Colour::green : otherwise;
    devices.add(std::move(cells));
  }
  return text + "\n" + devices.render(palette) + rest(rows.size() - 1);
}

}  // namespace

std::string header_text(const Environment& environment, const Settings& settings) {
  return printable(setting_text(environment, settings)) + "\n";
}

std::string rounds_text(const Report& report, const Palette& palette) {
  Table table({"problem", "best", ">median", ">+/-", ">rounds", ">default/best"});
  for (const ProblemResult& result : report.results) {
    const Timing* const best = result.time_of(result.best);
    const Timing* const usual = result.time_of(result.default_choice);
    if (best != nullptr && best->rounds.size() > 1)
      table.add({problem_label(result.problem.op->to_string(), result.problem.name), result.best,
                 format_duration(best->estimate.median),
                 fmt::format("{:.1f}%", 100 * best->estimate.relative_spread()),
                 std::to_string(best->rounds.size()),
                 usual != nullptr
                     ? fmt::format("{:.2f}x", usual->estimate.median / best->estimate.median)
                     : ""});
  }
  const std::string rows = table.render(palette);
  return rows.empty()
             ? rows
             : fmt::format("\n{}\n{}",
                           palette(Colour::bold, "After timing the leaders again in new workers"),
                           rows);
}

std::string result_text(const ProblemResult& result, const Settings& settings,
                        const Palette& palette, bool verbose) {
  const Problem& problem = result.problem;
  std::string text = "\n" + palette(Colour::bold, problem.op->to_string());
  for (const std::string& label : {problem.name, result.source})
    text += label.empty() ? "" : "  " + printable(label);
  if (problem.count > 1) text += fmt::format("  x{}", problem.count);
  text += "\n" + algorithm_table(result, settings.mode).render(palette) +
          untried_text(result, palette, verbose) + coverage_text(result) + caveats_text(result) +
          search_text(result) + winners_text(result);
  std::string problem_note = result.error;
  if (problem_note.empty() && result.algorithms.empty()) {
    problem_note = settings.algos.empty() && settings.excludes.empty()
                       ? "no backend offers an algorithm"
                       : "no algorithm matches --algo and --exclude; 'dnnbench list' shows the ids";
  }
  if (!problem_note.empty())
    text += fmt::format("  {}\n", palette(Colour::yellow, "no verdict: " + problem_note));
  return text;
}

std::string outcome_text(ExitCode code, const Palette& palette) {
  const Colour otherwise = code == kExitFinding ? Colour::red : Colour::yellow;
  return palette(code == kExitPassed ? Colour::green : otherwise, outcome_word(code));
}

std::string summary_text(const Report& report, const Palette& palette, bool verbose) {
  std::string tables;
  if (report.comparison) {
    tables = comparison_text(report, palette, verbose);
  } else if (report.qualification) {
    tables = fleet_text(report, *report.qualification, palette, verbose);
  } else {
    tables = (report.results.size() > 1 ? totals_text(report, palette) : "") +
             attention_text(report, palette);
  }
  const std::string_view outcome = outcome_word(report);
  return fmt::format(
      "{}\n{}: {}\n", tables,
      outcome == "LISTED" ? std::string(outcome) : outcome_text(exit_code(report), palette),
      verdict_text(report));
}

}  // namespace dnnbench
