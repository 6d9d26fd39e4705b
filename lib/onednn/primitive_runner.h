#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backend/backend.h"

namespace dnnbench::onednn {

// The id of a tensor that is copied into the output first, for a sum post-op to add.
inline constexpr int kSummand = -1;

// One of the operator's tensors as a primitive takes it.
struct Argument {
  int id = 0;                 // DNNL_ARG_SRC and so on.
  std::size_t tensor = 0;     // Index into Operator::tensors().
  dnnl::memory::desc stored;  // As the problem lays it out.
  bool output = false;
  bool may_repack = false;        // Its reorder, if any, is untimed.
  bool names_reorder = false;     // Its reorder, if any, shows in the algorithm's name.
  std::optional<float> constant;  // If set, it is this value and no tensor.
};

// Those whose tensor is kAbsent, or that the primitive has no use for, are left out.
using Arguments = std::vector<Argument>;

// Runs a primitive, with reorders through the workspace wherever it wants another layout.
std::unique_ptr<Runner> make_runner(const dnnl::primitive_desc& description,
                                    const Arguments& arguments);

// Throws our own error for one of oneDNN's.
[[noreturn]] void rethrow(const dnnl::error& error);

}  // namespace dnnbench::onednn
