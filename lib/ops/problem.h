#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/fields.h"
#include "ops/operator.h"

namespace dnnbench {

struct Family {
  std::string name;
  std::string example;
  OperatorPtr (*parse)(Fields&);
  const Strings& (*passes)();
  std::string (*random_spec)(std::uint64_t seed);
};

const std::vector<Family>& families();
// Throws InputError with a suggestion.
const Family& find_family(std::string_view name);

inline constexpr std::int64_t kLargestCount = 1'000'000'000'000;

struct Problem {
  OperatorPtr op;
  std::string name;
  std::int64_t count = 1;
  std::string variant;  // The overrides that made it, such as "f16,bwd-data"; keys the totals.
  std::string origin;   // Where it was written, for messages.
};

Problem parse_problem(const Family& family, std::string_view spec, const Overrides& overrides = {});
// Reads "FAMILY SPEC".
Problem parse_problem(std::string_view line, const Overrides& overrides = {});

// The `index`th valid random problem of this seed.
Problem random_problem(const Family& family, std::uint64_t seed, std::int64_t index,
                       const Overrides& overrides = {});

}  // namespace dnnbench
