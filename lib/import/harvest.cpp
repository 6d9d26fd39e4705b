#include "import/harvest.h"

#include <algorithm>

namespace dnnbench {
namespace {

constexpr std::size_t kMostRememberedBytes = 16 << 20;
constexpr std::size_t kMostRemarks = 1000;
constexpr std::size_t kPlacesPerRemark = 4;

// A graph says whether it may use TF32 only once it has an engine.
std::string with_tf32(std::string problem) {
  const std::size_t type = problem.find(",f32,");
  return type == std::string::npos ? problem : problem.insert(type + 1, "t");
}

}  // namespace

Harvest::Remark* Harvest::remark(Remarks& remarks, const std::string& text) {
  const bool has_room = remarks.size() < kMostRemarks || remarks.contains(text);
  return &remarks.try_emplace(has_room ? text : "further reasons", Remark{remarks.size()})
              .first->second;
}

const Harvest::Outcome& Harvest::remember(std::string_view key, const Place& place,
                                          const std::function<void(Reading&)>& read) {
  Outcome outcome;
  std::vector<Problem> problems;
  try {
    Reading reading;
    read(reading);
    for (const std::string& line : reading.problems) problems.push_back(parse_problem(line));
    for (const std::string& text : reading.notes) {
      outcome.remarks.push_back(remark(notes_, text));
      if (std::ranges::count(outcome.remarks, outcome.remarks.back()) > 1)
        outcome.remarks.pop_back();
    }
  } catch (const InputError& error) {
    problems.clear();
    outcome.remarks = {remark(refusals_, error.what())};
  }
  for (const Problem& problem : problems) {
    const auto [known, added] = positions_.try_emplace(problem.op->to_string(), entries_.size());
    if (added) entries_.push_back({known->first, "", place.text()});
    if (entries_[known->second].name.empty()) entries_[known->second].name = problem.name;
    outcome.entries.emplace_back(known->second, problem.count);
  }
  if (entries_.size() > kMostProblems)
    throw InputError("{}: there are over {} problems", place.text(), kMostProblems);
  remembered_bytes_ += key.size() + sizeof(Outcome) * 4;
  if (remembered_bytes_ > kMostRememberedBytes) {
    outcomes_.clear();
    remembered_bytes_ = key.size();
  }
  return outcomes_.emplace(key, std::move(outcome)).first->second;
}

void Harvest::count(const Outcome& outcome, const Place& place, Use use) {
  ++records_;
  for (const auto& [position, weight] : outcome.entries) {
    std::int64_t& executions = entries_[position].executions;
    if (use == Use::executed) executions = std::min(executions + weight, kLargestCount);
  }
  for (Remark* remark : outcome.remarks) {
    ++remark->count;
    if (remark->places.size() < kPlacesPerRemark) remark->places.push_back(place.text());
  }
}

void Harvest::refuse(const Place& place, const std::string& reason) {
  count({.remarks = {remark(refusals_, reason)}}, place, Use::mentioned);
}

void Harvest::note(const Place& place, const std::string& text) {
  count({.remarks = {remark(notes_, text)}}, place, Use::mentioned);
  --records_;
}

Strings Harvest::spell(const Remarks& remarks) {
  Strings lines(remarks.size());
  for (const auto& [text, remark] : remarks) {
    std::string& line = lines[remark.order] = remark.places.at(0) + ": " + text;
    const std::string file = line.substr(0, remark.places[0].rfind(':') + 1);
    Strings others;
    for (std::size_t i = 1; i < remark.places.size(); ++i) {
      const std::string& place = remark.places[i];
      if (place != remark.places[i - 1])
        others.push_back(place.starts_with(file) ? "line " + place.substr(file.size()) : place);
    }
    if (remark.count > std::ssize(remark.places)) others.emplace_back("...");
    if (remark.count > 1)
      line += fmt::format(" ({} records{}{})", remark.count, others.empty() ? "" : "; also ",
                          join(others, ", "));
  }
  return lines;
}

Suite Harvest::suite() const {
  Suite suite{.notes = spell(notes_), .refusals = spell(refusals_)};
  Strings unexecuted;
  for (const Entry& entry : entries_) {
    if (entry.executions == 0) {
      const auto twin = positions_.find(with_tf32(entry.problem));
      if (twin != positions_.end() && twin->first != entry.problem) continue;
      unexecuted.push_back(entry.origin);
      if (only_executed_) continue;
    }
    suite.lines.push_back(
        {entry.problem + (entry.name.empty() ? "" : ",name=" + entry.name) +
             (entry.executions > 1 ? fmt::format(",count={}", entry.executions) : ""),
         entry.origin});
  }
  if (!unexecuted.empty())
    suite.notes.push_back(fmt::format(
        "{}: {} set up or tuned but never executed, and {}", unexecuted.front(),
        counted(std::ssize(unexecuted), "problem"), only_executed_ ? "left out" : "counted once"));
  return suite;
}

}  // namespace dnnbench
