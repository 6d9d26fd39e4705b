#pragma once

#include "backend/calls.h"
#include "onednn/primitive_runner.h"

namespace dnnbench::onednn {

// What a primitive needs around it to do a whole problem. All of it is optional.
struct Staging {
  Dims own_bytes;  // Of tensors at the positions after the operator's.
  // For a backward primitive, the forward one that runs untimed before it.
  dnnl::primitive_desc forward;
  Arguments forward_arguments;
  Calls::Call before_prepare;
  Calls::Call before_launch;
  Calls::Call after_launch;
  Calls::Call collect;
};

// `first_own` is the number of the operator's tensors.
std::unique_ptr<Runner> make_runner(const dnnl::primitive_desc& description,
                                    const Arguments& arguments, const Staging& staging,
                                    std::size_t first_own);

}  // namespace dnnbench::onednn
