#pragma once

#include <string>
#include <vector>

#include "ops/operator.h"
#include "ref/reference.h"

namespace dnnbench {

enum class ProbeKind : std::uint8_t { integer, real, user };

// One set of inputs.
struct Probe {
  std::string name;
  std::string key;  // Equal keys mean equal inputs, within one problem.
  ProbeKind kind = ProbeKind::real;
  Inputs inputs;
  double scale = 0;           // The root of the expected sum of squared terms.
  double live_scale = 0;      // The same without the terms that cancel.
  bool fits_16_bits = false;  // Planned so that 16-bit intermediate values are exact.
  double term_share = 1;      // The share of the terms that are not zero.
};

// Small non-zero integers, on which right answers are exact and one wrong term shows. Sums too
// long for the output type cancel in pairs, or are spread over several probes.
std::vector<Probe> integer_probes(const Operator& op, const Arithmetic& arithmetic,
                                  std::uint64_t seed);

// Uniform reals, which show lost precision.
Probe real_probe(const Operator& op, std::uint64_t seed);

}  // namespace dnnbench
