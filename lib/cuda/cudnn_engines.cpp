#include "cuda/cudnn_engines.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "backend/calls.h"
#include "cuda/cuda_device.h"

namespace dnnbench::cuda {
namespace {

// As cudnn-frontend names it.
std::string name_of(const EngineGraph& graph, const Configuration& configuration) {
  std::string text = fmt::format("{}eng{}", graph.prefix, configuration.engine);
  for (const auto& [knob, value] : configuration.knobs)
    text += fmt::format("_k{}={}", static_cast<int>(knob), value);
  return text;
}

void declare(Candidate& candidate, const Descriptor& engine, const Precision& precision) {
  const auto notes = engine.get_all<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                                 CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto has = [&](cudnnBackendNumericalNote_t note) {
    return std::ranges::count(notes, note) > 0;
  };
  Arithmetic& arithmetic = candidate.arithmetic;
  // Tensor cores follow IEEE in f64, and take f32 as TF32 without a note of it.
  arithmetic.tensor_cores =
      has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && precision.input != DataType::f64;
  if (precision.input == DataType::f32 && arithmetic.tensor_cores)
    arithmetic.operands = Operands::tf32;
  if (precision.input == DataType::f32 && has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS))
    arithmetic.operands = Operands::f16;
  arithmetic.narrow_accumulator = precision.accumulator == DataType::f16;
  arithmetic.fast_accumulation = precision.fast;
  if (size_of(precision.output) == 2 && has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) {
    arithmetic.narrow_partial_sums = kUnknownPartialSums;
  }
  if (has(CUDNN_NUMERICAL_NOTE_FFT)) arithmetic.transform = Transform::fft;
  if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD)) {
    arithmetic.transform =
        has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) ? Transform::winograd2 : Transform::winograd4;
  }
  if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13)) candidate.uncheckable = kLargeWinograd;
  candidate.deterministic = !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  if (!candidate.deterministic) candidate.notes.emplace_back("nondeterministic");
}

std::vector<Configuration> heuristic_choices(const CudnnContext& context, const Descriptor& graph,
                                             cudnnBackendHeurMode_t mode) {
  std::vector<Descriptor> results;
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  try {
    set_target(heuristic, TargetUser::heuristic, context);
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
        .finalize();
    results =
        heuristic.get_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                  heuristic.count_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS));
  } catch (const Unsupported&) {
    return {};  // Not every mode knows every graph.
  }
  std::vector<Configuration> choices;
  for (const Descriptor& result : results) {
    const Descriptor engine =
        result.get_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
            .at(0);
    Configuration& choice = choices.emplace_back();
    choice.engine = engine.get<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    for (const Descriptor& knob :
         result.get_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, CUDNN_KNOB_TYPE_COUNTS)) {
      choice.knobs[knob.get<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE)] =
          knob.get<std::int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
    }
  }
  return choices;
}

Descriptor engine_of(const CudnnContext& context, const Descriptor& graph, std::int64_t index) {
  Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  engine.set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph).set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, index);
  set_target(engine, TargetUser::engine, context);
  return engine.finalize();
}

std::int64_t engine_count(const EngineGraph& graph) {
  return graph.graph.get<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
}

// Built from the index and the knobs alone, so that the name says all there is to say.
Candidate configure(const CudnnContext& context, const EngineGraph& graph,
                    const Configuration& configuration) {
  const Descriptor engine = engine_of(context, graph.graph, configuration.engine);
  std::vector<Descriptor> knobs;
  for (const auto& [knob, value] : configuration.knobs) {
    knobs.emplace_back(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, knob)
        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, value)
        .finalize();
  }
  Descriptor config(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  config.set(CUDNN_ATTR_ENGINECFG_ENGINE, engine);
  if (!knobs.empty()) config.set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, knobs);
  config.finalize();

  Candidate candidate{.name = name_of(graph, configuration), .alignment = kCudnnAlignment};
  declare(candidate, engine, graph.precision);
  const auto behaviour = engine.get_all<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                                                    CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  const auto has = [&](cudnnBackendBehaviorNote_t note) {
    return std::ranges::count(behaviour, note) > 0;
  };
  if (has(CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER) && graph.prefix.empty())
    throw Unsupported("it needs a reordered filter");
  const bool compiled = has(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
  candidate.compiles = compiled && context.handle != nullptr;
  if (compiled) candidate.notes.emplace_back("compiled at run time");
  candidate.build = [graph, configuration, config, compiled] {
    return graph.build(configuration, config, compiled);
  };
  candidate.restore = [graph, configuration](const std::string& text) {
    return graph.restore(configuration, text);
  };
  if (graph.amend) graph.amend(candidate);
  return candidate;
}

// For a configuration that cuDNN has not suggested. Some engines decline a graph that is not
// theirs with an internal error.
Candidate try_configure(const CudnnContext& context, const EngineGraph& graph,
                        const Configuration& configuration) {
  try {
    return configure(context, graph, configuration);
  } catch (const Declined&) {
    throw;
  } catch (const Error& error) {
    throw Unsupported("{}", error.what());
  }
}

// In the order of their types, as names have them.
std::map<cudnnBackendKnobType_t, Dims> knobs_of(const Descriptor& engine) {
  constexpr std::size_t kMostValues = 256;
  std::map<cudnnBackendKnobType_t, Dims> knobs;
  for (const Descriptor& info :
       engine.get_descriptors(CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR,
                              CUDNN_KNOB_TYPE_COUNTS)) {
    Dims& values = knobs[info.get<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_INFO_TYPE)];
    const auto step =
        std::max<std::int64_t>(info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_STRIDE), 1);
    const auto most = info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE);
    values = {info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE)};
    while (values.back() + step <= most && values.size() < kMostValues)
      values.push_back(values.back() + step);
  }
  return knobs;
}

}  // namespace

cudnnHandle_t CudnnContext::live_handle() const {
  if (handle == nullptr) throw Unavailable("cuDNN accepts its descriptors; the rest needs a GPU");
  return handle;
}

cudnnHandle_t CudnnContext::handle_of_this_thread() const {
  thread_local cudnnHandle_t own = nullptr;
  if (own == nullptr) {
    check(cudaSetDevice(device_index));
    check(cudnnCreate(&own));
  }
  return own;
}

Dropout download_dropout(Device& device, const Bindings& bindings, std::size_t position) {
  if (position == kAbsent) return {};
  return Dropout::of({download_all<double>(device, bindings.tensors[position], 1).data(),
                      download_all<std::int32_t>(device, bindings.tensors[position + 1], 1).data()},
                     0);
}

void set_target([[maybe_unused]] Descriptor& descriptor, [[maybe_unused]] TargetUser user,
                [[maybe_unused]] const CudnnContext& context) {
#if CUDNN_VERSION >= 90800
  constexpr std::array kNames{CUDNN_ATTR_ENGINE_DEVICEPROP, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                              CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP};
  if (context.target) descriptor.set(kNames.at(static_cast<std::size_t>(user)), *context.target);
#endif
}

std::vector<Candidate> engine_candidates(const CudnnContext& context, const EngineGraph& graph) {
  std::vector<Candidate> candidates;
  const auto add = [&](const Configuration& configuration, auto make) -> Candidate& {
    const std::string name = name_of(graph, configuration);
    const auto known = std::ranges::find(candidates, name, &Candidate::name);
    if (known != candidates.end()) return *known;
    Candidate& candidate = candidates.emplace_back(Candidate{.name = name});
    try {
      candidate = make(context, graph, configuration);
    } catch (const Error&) {
      candidate.fail_with_current_exception();
    }
    return candidate;
  };
  for (const auto& [mode, label] : {std::pair{CUDNN_HEUR_MODE_A, "heuristic A"},
                                    {CUDNN_HEUR_MODE_FALLBACK, "fallback"},
                                    {CUDNN_HEUR_MODE_B, "heuristic B"}}) {
    for (const Configuration& configuration : heuristic_choices(context, graph.graph, mode)) {
      Candidate& candidate = add(configuration, configure);
      candidate.recommended |= mode != CUDNN_HEUR_MODE_B;
      if (std::ranges::count(candidate.notes, label) == 0) candidate.notes.emplace_back(label);
    }
  }
  for (std::int64_t engine = 0; engine < engine_count(graph); ++engine)
    add({engine, {}}, try_configure);
  return candidates;
}

Calls default_calls(const CudnnContext& context, const EngineGraph& graph) {
  const auto first_choice = [&context, graph] {
    for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Configuration& configuration : heuristic_choices(context, graph.graph, mode)) {
        try {
          return configure(context, graph, configuration).build();
        } catch (const Unsupported&) {
          continue;
        }
      }
    }
    throw Unsupported("no engine runs the forward pass that it needs");
  };
  return {[&context, first_choice,
           shared = std::make_shared<std::unique_ptr<Runner>>()](Bindings bindings) {
    std::unique_ptr<Runner>& chosen = *shared;
    if (!chosen) chosen = first_choice();
    const Memory workspace = context.device->allocate(chosen->workspace_bytes() + 1);
    bindings.workspace = workspace.get();
    chosen->prepare(bindings);
    chosen->launch(bindings);
    context.device->synchronize();
  }};
}

std::vector<Space> engine_spaces(const CudnnContext& context, const EngineGraph& graph) {
  std::vector<Space> spaces;
  for (std::int64_t index = 0; index < engine_count(graph); ++index) {
    std::map<cudnnBackendKnobType_t, Dims> knobs;
    try {
      knobs = knobs_of(engine_of(context, graph.graph, index));
    } catch (const Error&) {
      continue;  // Its default configuration is listed with the reason.
    }
    Space& space = spaces.emplace_back(Space{name_of(graph, {index, {}})});
    for (const auto& [type, values] : knobs)
      space.knobs.push_back({fmt::format("k{}=", static_cast<int>(type)), values});
    space.configure = [&context, graph, index, knobs](const Choice& choice) {
      Configuration configuration{index, {}};
      auto value = choice.begin();
      for (const auto& knob : knobs) {
        if (const auto& chosen = *value++) configuration.knobs[knob.first] = *chosen;
      }
      return try_configure(context, graph, configuration);
    };
  }
  return spaces;
}

}  // namespace dnnbench::cuda
