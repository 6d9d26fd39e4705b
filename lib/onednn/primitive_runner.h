#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backend/backend.h"

namespace dnnbench::onednn {

// One of the operator's tensors as a primitive takes it.
struct Argument {
  int id = 0;                 // DNNL_ARG_SRC and so on.
  dnnl::memory::desc stored;  // As the problem lays it out.
  bool output = false;
  bool may_repack = false;  // Its reorder, if any, is untimed.
};

// Runs a primitive, with reorders through the workspace wherever it wants another layout.
// `arguments` are in the order of Operator::tensors().
std::unique_ptr<Runner> make_runner(const dnnl::primitive_desc& description,
                                    const std::vector<Argument>& arguments);

// Throws our own error for one of oneDNN's.
[[noreturn]] void rethrow(const dnnl::error& error);

}  // namespace dnnbench::onednn
