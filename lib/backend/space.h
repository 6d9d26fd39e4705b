#pragma once

#include "backend/candidate.h"

namespace dnnbench {

struct Knob {
  std::string label;  // Comes before its value in a name, such as "k2=" or "tile".
  Dims values;        // Neighbours should behave alike.
};

// A value for each knob, or none to leave it to the library.
using Choice = std::vector<std::optional<std::int64_t>>;

// An algorithm with knobs, most of whose configurations no heuristic proposes.
struct Space {
  std::string name;
  std::vector<Knob> knobs;
  // Need not set the name. May throw Unsupported.
  std::function<Candidate(const Choice&)> configure;

  // For example "eng22_k2=5_k13=1".
  std::string name_of(const Choice& choice) const;
  // The inverse, if the name is one of this space's.
  std::optional<Choice> parse(std::string_view full_name) const;
  // Named, and with any failure made its own.
  Candidate candidate(const Choice& choice) const;
};

// The candidate of this name in any of the spaces.
std::optional<Candidate> find_in(const std::vector<Space>& spaces, std::string_view name);

}  // namespace dnnbench
