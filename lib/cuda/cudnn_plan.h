#pragma once

#include "cuda/cudnn_graph.h"

namespace dnnbench::cuda {

std::unique_ptr<Runner> build_plan(const CudnnContext& context, const GraphBuilder::Wiring& wiring,
                                   const Descriptor& config, bool compiled);

// From the JSON that such a runner serialises.
std::unique_ptr<Runner> restore_plan(const CudnnContext& context,
                                     const GraphBuilder::Wiring& wiring, const std::string& json);

// Stands for a configuration that is compiled for a --target, which ends with loading the code
// onto a device. It can only be listed.
std::unique_ptr<Runner> listed_only(const Descriptor& config);

}  // namespace dnnbench::cuda
