#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "ops/suite.h"

namespace dnnbench {
namespace {

struct Variant {
  Overrides overrides;
  Problem problem;
};

// One option of the sweep, and where its values turned out to be valid.
class SweepAxis {
 public:
  SweepAxis(std::string option, std::string Overrides::* field, const Strings& values)
      : option_(std::move(option)), field_(field) {
    for (const std::string& value : values) {
      if (trim(value).empty()) throw InputError("{} has an empty value", option_);
      values_.push_back(lower_case(trim(value)));
    }
  }

  // A problem that takes none of the values keeps its own.
  std::vector<Variant> multiply(const ProblemLine& line, const std::vector<Variant>& variants) {
    std::vector<Variant> result;
    for (const Variant& base : variants) {
      std::set<std::string> distinct;  // Aliases of one value must not add to the count.
      for (const std::string& value : values_for(*base.problem.op)) {
        Variant variant = base;
        variant.overrides.*field_ = value;
        try {
          variant.problem = parse_problem(line.text, variant.overrides);
        } catch (const InputError& error) {
          refusals_.try_emplace(value, fmt::format("{}: {}", line.origin, error.what()));
          continue;
        }
        accepted_.insert(value);
        variant.problem.variant = label(base.problem.variant, value);
        if (distinct.insert(variant.problem.op->spec()).second)
          result.push_back(std::move(variant));
      }
      if (distinct.empty()) {
        result.push_back(base);
        // It still belongs to the model that the sweep's totals describe.
        if (!values_.empty())
          result.back().problem.variant = label(base.problem.variant, values_.front());
      }
      if (result.size() > kMostProblems)
        throw InputError("the sweep has over {} problems", kMostProblems);
    }
    return result;
  }

  void conclude(Strings& notes) const {
    for (const auto& [value, refusal] : refusals_) {
      if (!accepted_.contains(value)) {
        throw InputError("{} {} applies to no problem: {}", option_, quote(value), refusal);
      }
      notes.push_back(fmt::format("{} {} does not apply everywhere: {}", option_, value, refusal));
    }
  }

 private:
  Strings values_for(const Operator& op) const {
    Strings values;
    for (const std::string& value : values_) {
      const bool all = field_ == &Overrides::pass && value == "all";
      const Strings meant = all ? find_family(op.family()).passes() : Strings{value};
      values.insert(values.end(), meant.begin(), meant.end());
    }
    return values;
  }

  std::string label(const std::string& earlier, const std::string& value) const {
    return earlier + (earlier.empty() ? "" : ",") + (field_ == &Overrides::batch ? "n" : "") +
           value;
  }

  std::string option_;
  std::string Overrides::* field_;
  Strings values_;
  std::set<std::string> accepted_;
  std::map<std::string, std::string> refusals_;
};

}  // namespace

Workload resolve(const std::vector<ProblemLine>& lines, const Sweep& sweep) {
  std::vector<SweepAxis> axes{{"--batch", &Overrides::batch, sweep.batches},
                              {"--dtype", &Overrides::dtype, sweep.dtypes},
                              {"--layout", &Overrides::layout, sweep.layouts},
                              {"--pass", &Overrides::pass, sweep.passes}};
  Workload workload;
  std::unordered_map<std::string, std::size_t> positions;
  for (const ProblemLine& line : lines) {
    std::vector<Variant> variants(1);
    try {
      variants.front().problem = parse_problem(line.text);
    } catch (const InputError& error) {
      throw InputError("{}: {}", line.origin, error.what());
    }
    for (SweepAxis& axis : axes) variants = axis.multiply(line, variants);
    for (Variant& variant : variants) {
      variant.problem.origin = line.origin;
      const auto [entry, fresh] =
          positions.try_emplace(variant.problem.op->to_string(), workload.problems.size());
      if (fresh) {
        workload.problems.push_back(std::move(variant.problem));
        continue;
      }
      Problem& first = workload.problems[entry->second];
      first.count = std::min(first.count + variant.problem.count, kLargestSize);
      if (first.name.empty()) first.name = variant.problem.name;
    }
    if (positions.size() > kMostProblems)
      throw InputError("the sweep has over {} problems", kMostProblems);
  }
  for (const SweepAxis& axis : axes) axis.conclude(workload.notes);
  return workload;
}

}  // namespace dnnbench
