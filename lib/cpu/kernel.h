#pragma once

#include "backend/backend.h"

namespace dnnbench::cpu {

// Code that computes in f32 or f64, on layouts of its own choice.
struct Kernel {
  using Call = std::function<void(const std::vector<void*>& tensors, void* scratch)>;

  std::vector<TensorSpec> tensors;  // The operator's, as the kernel wants them.
  std::int64_t scratch_bytes = 0;
  Call run;
  Call prepare;                     // Optional; it may read the inputs that are known_to_prepare.
  std::size_t repacked = SIZE_MAX;  // An input whose conversion is untimed.
};

// f32, unless that cannot hold the problem's sums.
DataType compute_type(const Operator& op);

// The operator's tensors, row-major and in the compute type. Integers that are no operands, and
// what the problem fixes, keep their type.
std::vector<TensorSpec> dense_tensors(const Operator& op);

// Runs a kernel on any type and layout, by converting through the workspace where they differ.
std::unique_ptr<Runner> make_runner(const Operator& op, Kernel kernel);

// A built-in algorithm, which is deterministic.
Candidate built_in(std::string name, std::function<std::unique_ptr<Runner>()> build);

}  // namespace dnnbench::cpu
