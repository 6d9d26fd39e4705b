#pragma once

#include <cstdint>

namespace dnnbench {

struct CheckOptions {
  std::uint64_t seed = 0;
  int repeat = 1;                 // Launches per probe.
  bool misalign = false;          // Give tensors no more alignment than the algorithm asks for.
  double reference_gflop = 2000;  // Larger problems are sampled.
  bool f64_reference = false;     // Even where f32 would do, since a user will read it.
};

}  // namespace dnnbench
