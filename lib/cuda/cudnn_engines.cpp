#include "cuda/cudnn_engines.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "cuda/cuda_device.h"

namespace dnnbench::cuda {
namespace {

struct Configuration {
  std::int64_t engine = 0;
  std::map<cudnnBackendKnobType_t, std::int64_t> knobs;

  // As cudnn-frontend names it.
  std::string name() const {
    std::string text = fmt::format("eng{}", engine);
    for (const auto& [knob, value] : knobs)
      text += fmt::format("_k{}={}", static_cast<int>(knob), value);
    return text;
  }
};

enum class TargetUser : std::uint8_t { engine, heuristic, plan };

void set_target([[maybe_unused]] Descriptor& descriptor, [[maybe_unused]] TargetUser user,
                [[maybe_unused]] const CudnnContext& context) {
#if CUDNN_VERSION >= 90800
  constexpr std::array kNames{CUDNN_ATTR_ENGINE_DEVICEPROP, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                              CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP};
  if (context.target) descriptor.set(kNames.at(static_cast<std::size_t>(user)), *context.target);
#endif
}

class PlanRunner final : public Runner {
 public:
  PlanRunner(cudnnHandle_t handle, Descriptor plan, std::int64_t workspace_bytes)
      : handle_(handle), plan_(std::move(plan)), workspace_bytes_(workspace_bytes) {}

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  void prepare(const Bindings& bindings) override {
    Dims ids(bindings.tensors.size());
    std::iota(ids.begin(), ids.end(), 0);
    pack_.emplace(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, bindings.tensors)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, bindings.workspace)
        .finalize();
  }

  void launch(const Bindings&) override {
    check(cudnnBackendExecute(handle_, plan_.get(), pack_ ? pack_->get() : nullptr));
  }

 private:
  cudnnHandle_t handle_;
  Descriptor plan_;
  std::int64_t workspace_bytes_;
  std::optional<Descriptor> pack_;
};

// Threads must not share a handle, but a plan runs on any handle of its device.
cudnnHandle_t handle_of_this_thread(int device) {
  thread_local cudnnHandle_t handle = nullptr;
  if (handle == nullptr) {
    check(cudaSetDevice(device));
    check(cudnnCreate(&handle));
  }
  return handle;
}

std::unique_ptr<Runner> build_plan(const CudnnContext& context, const Descriptor& config,
                                   bool compiled) {
#if CUDNN_VERSION >= 90800
  // Compiling ends with loading the code onto a device.
  if (context.target && compiled) {
    return std::make_unique<PlanRunner>(
        nullptr, config, config.get<std::int64_t>(CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE));
  }
#endif
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (context.handle != nullptr) {
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE,
             compiled ? handle_of_this_thread(context.device) : context.handle);
  }
  set_target(plan, TargetUser::plan, context);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config).finalize();
  return std::make_unique<PlanRunner>(
      context.handle, plan, plan.get<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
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
  if (size_of(precision.output) == 2 && has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) {
    arithmetic.narrow_partial_sums = kUnknownPartialSums;
  }
  if (has(CUDNN_NUMERICAL_NOTE_FFT)) arithmetic.transform = Transform::fft;
  if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD)) {
    arithmetic.transform =
        has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) ? Transform::winograd2 : Transform::winograd4;
    arithmetic.narrow_transform = arithmetic.tensor_cores;
  }
  if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13)) candidate.uncheckable = kLargeWinograd;
  candidate.deterministic = !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  if (!candidate.deterministic) candidate.notes.emplace_back("nondeterministic");
}

class EngineSearch {
 public:
  EngineSearch(const CudnnContext& context, const std::vector<Descriptor>& operations,
               const Precision& precision)
      : context_(context), precision_(precision), graph_(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
    if (context.handle != nullptr) graph_.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, context.handle);
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).finalize();
  }

  void add_heuristic(cudnnBackendHeurMode_t mode, const std::string& label, bool recommended) {
    for (const Configuration& configuration : heuristic_choices(mode)) {
      Candidate& candidate = add(configuration);
      candidate.recommended |= recommended;
      if (std::ranges::count(candidate.notes, label) == 0) candidate.notes.push_back(label);
    }
  }

  void add_default_configurations() {
    const auto engines = graph_.get<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
    for (std::int64_t engine = 0; engine < engines; ++engine) add({engine, {}});
  }

  std::vector<Candidate> take() { return std::move(candidates_); }

 private:
  std::vector<Configuration> heuristic_choices(cudnnBackendHeurMode_t mode) const {
    std::vector<Descriptor> results;
    Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    try {
      set_target(heuristic, TargetUser::heuristic, context_);
      heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_)
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
          .finalize();
      results = heuristic.get_descriptors(
          CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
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

  // Built from the index and the knobs alone, so that the name says all there is to say.
  void configure(Candidate& candidate, const Configuration& configuration) const {
    Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    engine.set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph_)
        .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, configuration.engine);
    set_target(engine, TargetUser::engine, context_);
    engine.finalize();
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

    declare(candidate, engine, precision_);
    const auto behaviour = engine.get_all<cudnnBackendBehaviorNote_t>(
        CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    const bool compiled =
        std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0;
    candidate.compiles = compiled && context_.handle != nullptr;
    if (compiled) candidate.notes.emplace_back("compiled at run time");
    candidate.build = [&context = context_, config, compiled] {
      return build_plan(context, config, compiled);
    };
  }

  Candidate& add(const Configuration& configuration) {
    const auto known = std::ranges::find(candidates_, configuration.name(), &Candidate::name);
    if (known != candidates_.end()) return *known;
    Candidate& candidate = candidates_.emplace_back();
    candidate.name = configuration.name();
    candidate.alignment = kCudnnAlignment;
    try {
      configure(candidate, configuration);
    } catch (const Error&) {
      candidate.fail_with_current_exception();
    }
    return candidate;
  }

  const CudnnContext& context_;
  Precision precision_;
  Descriptor graph_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Descriptor graph_tensor(std::size_t position, DataType type, const Layout& layout) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, static_cast<std::int64_t>(position))
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, cudnn_type(type))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, layout.shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, layout.strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kCudnnAlignment)
      .finalize();
}

std::vector<Candidate> engine_candidates(const CudnnContext& context,
                                         const std::vector<Descriptor>& operations,
                                         const Precision& precision) {
  EngineSearch search(context, operations, precision);
  search.add_heuristic(CUDNN_HEUR_MODE_A, "heuristic A", true);
  search.add_heuristic(CUDNN_HEUR_MODE_FALLBACK, "fallback", true);
  search.add_heuristic(CUDNN_HEUR_MODE_B, "heuristic B", false);
  search.add_default_configurations();
  return search.take();
}

}  // namespace dnnbench::cuda
