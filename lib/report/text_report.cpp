#include "report/text_report.h"

#include <algorithm>
#include <array>

namespace dnnbench {
namespace {

Cell status_cell(Status status) {
  if (status == Status::pass) return {"pass", Colour::green};
  return {std::string(name(status)), is_finding(status) ? Colour::red : Colour::yellow};
}

Strings details(const AlgorithmResult& algorithm) {
  if (algorithm.verdict.status == Status::pass) return {};
  Strings lines{algorithm.verdict.reason};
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
  double used = 0;
  double bias = 0;
  for (const ProbeRecord& probe : check.probes) {
    used = std::max(used, probe.used);
    bias = std::max(bias, probe.bias);
  }
  const auto share = [](double value) {
    return value < 10 ? fmt::format("{:.0f}%", 100 * value) : ">999%";
  };
  std::string repeats;
  if (check.repeats_identical) repeats = *check.repeats_identical ? "identical" : "vary";
  return {share(used), share(bias), repeats};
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

}  // namespace

std::string header_text(const Environment& environment, const Settings& settings) {
  Strings places;
  for (const DeviceInfo& device : environment.devices) {
    places.push_back(
        device.is_host ? fmt::format("{} ({})", device.name, counted(environment.threads, "thread"))
                       : device.name);
  }
  if (!settings.target.empty())
    places = {fmt::format("the target {}, without a device", settings.target)};
  Strings libraries;
  for (const LibraryInfo& library : environment.libraries)
    libraries.push_back(library.name + " " + library.version);
  std::string text =
      fmt::format("Backend{} {} on {}; {}", environment.backends.size() > 1 ? "s" : "",
                  join(environment.backends, ", "), join(places, " and "), join(libraries, ", "));
  if (settings.mode == Mode::bench)
    text += settings.cache == Cache::cold ? "; cold cache" : "; warm cache";
  if (settings.graph_launch) text += "; CUDA graph replay";
  return text + "\n";
}

std::string result_text(const ProblemResult& result, const Settings& settings,
                        const Palette& palette, bool verbose) {
  const Problem& problem = result.problem;
  std::string text = "\n" + palette(Colour::bold, problem.op->to_string());
  if (!problem.name.empty()) text += "  " + problem.name;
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
  if (code == kExitPassed) return palette(Colour::green, "PASSED");
  return code == kExitFinding ? palette(Colour::red, "FAILED")
                              : palette(Colour::yellow, "NO VERDICT");
}

std::string summary_text(const Report& report, const Palette& palette) {
  std::string text = report.results.size() > 1 ? totals_text(report, palette) : "";
  const bool listing = report.settings.mode == Mode::list;
  std::array<std::int64_t, kStatusNames.size()> counts{};
  std::int64_t unanswered = 0;
  Table trouble({"status", "algorithm", "problem"});
  for (const ProblemResult& result : report.results) {
    for (const AlgorithmResult& algorithm : result.algorithms) {
      const Status status = algorithm.verdict.status;
      ++counts.at(static_cast<std::size_t>(status));
      if (is_finding(status))
        trouble.add({status_cell(status), algorithm.id, result.problem.op->to_string()});
    }
    if (has_answer(result, report.settings.mode)) continue;
    ++unanswered;
    trouble.add({{"no verdict", Colour::yellow}, {}, result.problem.op->to_string()});
  }
  if (const std::string rows = trouble.render(palette); report.results.size() > 1 && !rows.empty())
    text += "\n" + rows;

  Strings parts;
  for (std::size_t status = 0; status < counts.size(); ++status) {
    const bool usable = listing && static_cast<Status>(status) == Status::unchecked;
    if (counts[status] > 0)
      parts.push_back(
          fmt::format("{} {}", counts[status], usable ? "usable" : kStatusNames[status]));
  }
  std::string line = counted(std::ssize(report.results), "problem") +
                     (parts.empty() ? "" : "; algorithms: " + join(parts, ", "));
  if (unanswered > 0)
    line += fmt::format("; {} without {}", counted(unanswered, "problem"),
                        listing ? "a usable algorithm" : "a complete pass");
  if (!report.complete) line += "; the run is incomplete";
  const ExitCode code = exit_code(report);
  const std::string outcome =
      listing && code == kExitPassed ? "LISTED" : outcome_text(code, palette);
  return fmt::format("{}\n{}: {}\n", text, outcome, line);
}

}  // namespace dnnbench
