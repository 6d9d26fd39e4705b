#pragma once

#include <string>
#include <vector>

#include "ref/reference.h"

namespace dnnbench {

// Extreme probes hold reals that provoke one kind of fault, and need not show any other.
enum class ProbeKind : std::uint8_t { integer, real, user, extreme };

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
  double term = 1;     // The least change of the output that one wrong term makes; 0 if unknown.
  std::string caveat;  // What a pass leaves open.
  std::string doubt;   // If set, why passing would prove nothing.
};

// Uniform reals in [-1, 1], independent for each tensor whose contents the problem does not fix.
Inputs keyed_inputs(const Operator& op, std::uint64_t key);

struct IntegerPlan {
  std::uint32_t amplitude = 1;
  double live_fraction = 1;  // Below 1, slices cancel in pairs.
  std::uint32_t masks = 1;
};

// The boldest integers whose sums stay exact.
IntegerPlan plan_integers(const Arithmetic& arithmetic, const Precision& precision,
                          const Contraction& sum);

// A probe for each of the plan's masks, or for some if they are too many.
std::vector<Probe> planned_probes(const Product& op, const Arithmetic& arithmetic,
                                  const IntegerPlan& plan, std::uint64_t key);

// Names them "integer", or "integer-1" and so on.
void number_probes(std::vector<Probe>& probes);

// Small non-zero integers, on which right answers are exact and one wrong term shows. Sums too
// long for the output type cancel in pairs, or are spread over several probes.
std::vector<Probe> integer_probes(const Product& op, const Arithmetic& arithmetic,
                                  std::uint64_t seed);

// The share of all terms that the integer probes among these put to the test.
double term_coverage(const std::vector<Probe>& probes);

// Uniform reals, which show lost precision.
Probe real_probe(const Product& op, std::uint64_t seed);

}  // namespace dnnbench
