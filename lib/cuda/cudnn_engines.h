// Turns any operation graph into candidates: one per engine and choice of knobs.
#pragma once

#include <optional>

#include "backend/backend.h"
#include "cuda/cudnn_api.h"

namespace dnnbench::cuda {

// Either a live handle, or the properties of a device that is not there.
struct CudnnContext {
  cudnnHandle_t handle = nullptr;
  int device = 0;
  std::optional<Descriptor> target;
};

// The alignment that tensors are declared with. Below it, cuDNN offers few engines.
inline constexpr std::int64_t kCudnnAlignment = 16;

inline constexpr std::string_view kLargeWinograd =
    "there is no error bound for Winograd tiles larger than 6x6";

// A tensor whose unique id is its position in Operator::tensors().
Descriptor graph_tensor(std::size_t position, DataType type, const Layout& layout);

// The choices of heuristics A, FALLBACK and B, then each engine's default configuration.
std::vector<Candidate> engine_candidates(const CudnnContext& context,
                                         const std::vector<Descriptor>& operations,
                                         const Precision& precision);

}  // namespace dnnbench::cuda
