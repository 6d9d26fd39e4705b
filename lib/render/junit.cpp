// A suite per problem and a case per algorithm; a comparison adds a case for each change.
#include <map>

#include "render/formats.h"
#include "render/summary.h"

namespace dnnbench {
namespace {

std::string escaped(std::string_view given) {
  static const std::map<char, std::string_view> entities{
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}};
  std::string text;
  for (const char letter : printable(given))
    text += entities.contains(letter) ? entities.at(letter) : std::string_view(&letter, 1);
  // XML has no way to hold U+FFFE and U+FFFF.
  for (const char* barred : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = text.find(barred, at)) != std::string::npos;)
      text.replace(at, 3, "\uFFFD");
  }
  return text;
}

struct Counts {
  std::int64_t tests = 0;
  std::map<std::string_view, std::int64_t> by_tag;

  std::string attributes() {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests,
                       by_tag["failure"], by_tag["error"], by_tag["skipped"]);
  }
};

class Suites {
 public:
  // `tag` is empty for a pass.
  void add(const std::string& suite, const std::string& name, std::string_view tag,
           const std::string& message, const std::string& rerun, double microseconds) {
    const auto [position, added] = positions_.emplace(suite, suites_.size());
    if (added) suites_.push_back({suite});
    Suite& own = suites_[position->second];
    for (Counts* counts : {&own.counts, &total_}) {
      ++counts->tests;
      ++counts->by_tag[tag];
    }
    own.cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.9f}")",
                             escaped(suite), escaped(name), microseconds / 1e6);
    own.cases +=
        tag.empty()
            ? "/>\n"
            : fmt::format("><{0} message=\"{1}\">{1}{2}</{0}></testcase>\n", tag, escaped(message),
                          tag != "skipped" && !rerun.empty() ? "\nrerun: " + escaped(rerun) : "");
  }

  std::string text() {
    std::string text = fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"dnnbench\" {}>\n",
        total_.attributes());
    for (Suite& suite : suites_)
      text += fmt::format("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", escaped(suite.name),
                          suite.counts.attributes(), suite.cases);
    return text + "</testsuites>\n";
  }

 private:
  struct Suite {
    std::string name;
    Counts counts;
    std::string cases;
  };

  std::vector<Suite> suites_;
  std::map<std::string, std::size_t> positions_;
  Counts total_;
};

}  // namespace

std::string junit_report(const Report& report) {
  Suites suites;
  // Findings are all among these, with the effect that the gate gives them.
  for (const Change& change : attention_list(report)) {
    constexpr std::array<std::string_view, 5> kTags{"failure", "error", "skipped", "", ""};
    const bool of_status =
        !change.time && !change.rerun.empty() && change.kind != "lost determinism";
    if (of_status && change.effect == Effect::improves) continue;
    std::string name(trim((of_status ? "" : change.kind) + " " + change.algorithm));
    if (change.time) name = "time of the " + change.time->role;
    const std::string suite = problem_label(change.problem, change.name);
    suites.add(suite.empty() ? "report" : suite, name,
               kTags.at(static_cast<std::size_t>(change.effect)),
               change.kind + ": " + detail_text(change), change.rerun,
               change.time ? change.time->new_us : 0);
  }
  if (report.qualification) {
    for (const DeviceRecord& device : report.qualification->devices) {
      if (device.verdict == "pass") suites.add(device.label(), "qualifies", "", {}, {}, 0);
    }
    return suites.text();
  }
  for (const ProblemResult& result : report.results) {
    const std::string suite =
        problem_label(result.problem.op->to_string(),
                      std::string(trim(result.problem.name + " " + result.source)));
    for (const AlgorithmResult& algorithm : result.algorithms) {
      const Status status = algorithm.verdict.status;
      if (!is_finding(status) && status != Status::unsupported)
        suites.add(suite, algorithm.id, status == Status::pass ? "" : "skipped",
                   fmt::format("{}: {}", name(status), algorithm.verdict.reason), {},
                   algorithm.time ? algorithm.time->estimate.median : 0);
    }
  }
  return suites.text();
}

}  // namespace dnnbench
