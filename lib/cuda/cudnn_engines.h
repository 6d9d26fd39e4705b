// Turns any operation graph into candidates: one per engine and choice of knobs.
#pragma once

#include <map>

#include "backend/backend.h"
#include "backend/calls.h"
#include "cuda/cudnn_api.h"
#include "ops/formula.h"

namespace dnnbench::cuda {

// Either a live handle, or the properties of a device that is not there.
struct CudnnContext {
  cudnnHandle_t handle = nullptr;
  Device* device = nullptr;
  int device_index = 0;
  std::optional<Descriptor> target;
  std::string target_json;

  // Throws Unavailable for a target.
  cudnnHandle_t live_handle() const;
  // Threads must not share a handle, but a plan runs on any handle of its device.
  cudnnHandle_t handle_of_this_thread() const;
};

// What Dropout::of() gives, for tensors on a device.
Dropout download_dropout(Device& device, const Bindings& bindings, std::size_t position);

// The alignment that tensors are declared with. Below it, cuDNN offers few engines.
inline constexpr std::int64_t kCudnnAlignment = 16;

inline constexpr std::string_view kLargeWinograd =
    "there is no error bound for Winograd tiles larger than 6x6";

struct Configuration {
  std::int64_t engine = 0;
  std::map<cudnnBackendKnobType_t, std::int64_t> knobs;
};

// A finished operation graph, and how its configurations become runners.
struct EngineGraph {
  Descriptor graph;
  Precision precision;
  // `config` is the configuration's descriptor. If `compiled`, this may run on any thread.
  std::function<std::unique_ptr<Runner>(const Configuration&, const Descriptor& config,
                                        bool compiled)>
      build;
  std::function<std::unique_ptr<Runner>(const Configuration&, const std::string& serialized)>
      restore;
  std::function<void(Candidate&)> amend;  // Adds what the engine's notes leave out. Optional.
  std::string prefix;                     // Of the names.
};

// Lets a descriptor that takes device properties know of the target, if there is one.
enum class TargetUser : std::uint8_t { engine, heuristic, plan };
void set_target(Descriptor& descriptor, TargetUser user, const CudnnContext& context);

// The choices of heuristics A, FALLBACK and B, then each engine's default configuration.
std::vector<Candidate> engine_candidates(const CudnnContext& context, const EngineGraph& graph);

// Runs the first of the heuristics' choices that builds, which it finds at its first launch.
// That throws Unsupported if there is none. Copies share the plan, so that it is compiled once.
Calls default_calls(const CudnnContext& context, const EngineGraph& graph);

// Each engine with all of its knobs.
std::vector<Space> engine_spaces(const CudnnContext& context, const EngineGraph& graph);

}  // namespace dnnbench::cuda
