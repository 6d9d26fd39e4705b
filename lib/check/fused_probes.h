// Probes for products whose output hides much of their sums: behind fused steps, or in 8 bits.
// Their data is sized by trying it out on a small model of the problem.
#pragma once

#include "check/probe.h"

namespace dnnbench {

// False for the products that need these probes.
inline bool shows_its_sums(const Product& op) {
  return op.post.empty() && size_of(op.types.input) > 1;
}

// Integer probes on which a single wrong term changes the output, and then one that saturates it.
std::vector<Probe> fused_probes(const Product& op, const Arithmetic& arithmetic,
                                std::uint64_t seed);

// Uniform reals, scaled so that most outputs respond to their sums.
Probe responsive_probe(const Product& op, std::uint64_t seed);

}  // namespace dnnbench
