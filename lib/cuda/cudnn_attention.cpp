// Attention through cudnn-frontend, which knows the composite graphs that cuDNN's engines match.
// It is slow to compile, so no other file includes it.
#include "cuda/cudnn_families.h"

#ifndef DNNBENCH_CUDNN_FRONTEND

std::vector<dnnbench::cuda::EngineGraph> dnnbench::cuda::graphs(const CudnnContext&,
                                                                const Attention&) {
  throw Unavailable(
      "this build lacks cudnn-frontend; let scripts/build reach pip, or set CUDNN_FRONTEND_ROOT");
}

#else

#include <cudnn_frontend.h>

#include "cuda/cudnn_plan.h"

namespace dnnbench::cuda {
namespace {

namespace fe = cudnn_frontend;
using Tensor = std::shared_ptr<fe::graph::Tensor_attributes>;
using Addresses = std::unordered_map<std::int64_t, void*>;

// The unique ids of tensors that the runner owns; the operator's have their positions.
enum Id : std::uint8_t { kSavedO = 100, kSavedStats, kSeed, kOffset };

void check(fe::error_t status) {
  if (status.is_good()) return;
  const std::string reason = split(status.get_message(), '\n').front();
  if (status.get_code() == fe::error_code_t::GRAPH_EXECUTION_FAILED ||
      status.get_code() == fe::error_code_t::CUDA_API_FAILED)
    throw Error("{}", reason);
  throw Unsupported("{}", reason);
}

// The frontend has one code for any failure of cuDNN, which at a launch is seldom a refusal.
void check_launch(fe::error_t status) {
  if (status.is_bad() &&
      status.get_message().find("CUDNN_STATUS_NOT_SUPPORTED") == std::string::npos)
    throw Error("{}", split(status.get_message(), '\n').front());
  check(std::move(status));
}

// One of the problem's graphs, with or without plans.
class AttentionGraph : public fe::graph::Graph {
 public:
  // With `forward` for a backward problem, it computes the saved o and statistics.
  AttentionGraph(const CudnnContext& owner, cudnnHandle_t handle, const Attention& op, bool forward,
                 double rate)
      : op_(op), at_(op.slots()), specs_(op.tensors()) {
    set_io_data_type(op.types.input == DataType::f16 ? fe::DataType_t::HALF
                                                     : fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    if (owner.target) {
      auto properties = std::make_shared<fe::DeviceProperties>();
      check(properties->deserialize(
          {owner.target_json.c_str(), owner.target_json.c_str() + owner.target_json.size() + 1}));
      set_device_properties(properties)
          .set_sm_version(json::parse(owner.target_json).value("deviceVer", 0) / 10);
    }
    forward ? add_forward(rate) : add_backward(rate);
    check(validate());
    check(build_operation_graph(handle));
  }

  cudnnBackendDescriptor_t descriptor() const { return get_operation_graph()->get_raw_desc(); }

  void choose(const Configuration& configuration) {
    std::unordered_map<fe::KnobType_t, std::int64_t> knobs;
    for (const auto& [knob, value] : configuration.knobs)
      knobs[fe::convert_from_backend_knob_type(knob)] = value;
    check(create_execution_plan(configuration.engine, knobs));
  }

  void choose_by_heuristics() {
    check(create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
  }

  void build_plan() {
    check(check_support());
    check(build_plans());
  }

 private:
  static Tensor lay_out(Tensor tensor, std::size_t id, const Layout& layout) {
    tensor->set_uid(static_cast<std::int64_t>(id)).set_dim(layout.shape).set_stride(layout.strides);
    return tensor;
  }

  Tensor input(std::size_t id, const Layout& layout,
               fe::DataType_t type = fe::DataType_t::NOT_SET) {
    const Tensor made = lay_out(std::make_shared<fe::graph::Tensor_attributes>(), id, layout);
    return tensor(made->set_name(std::to_string(id)).set_data_type(type));
  }

  Tensor input(std::size_t slot) { return input(slot, specs_[slot].layout); }
  Layout stats_layout() const { return Layout::row_major({op_.batch, op_.heads, op_.queries, 1}); }

  template <class Options>
  Options options(double rate) {
    Options chosen;
    chosen.set_attn_scale(static_cast<float>(op_.scale()));
    if (op_.causal != Causal::none) {
      chosen
          .set_diagonal_alignment(op_.causal == Causal::start
                                      ? fe::DiagonalAlignment_t::TOP_LEFT
                                      : fe::DiagonalAlignment_t::BOTTOM_RIGHT)
          .set_diagonal_band_right_bound(0);
    }
    if (op_.has_bias) chosen.set_bias(input(at_.bias));
    if (op_.has_lengths()) {
      const Layout each = Layout::row_major({op_.batch, 1, 1, 1});
      chosen.set_padding_mask(true)
          .set_seq_len_q(input(at_.q_lengths, each, fe::DataType_t::INT32))
          .set_seq_len_kv(input(at_.k_lengths, each, fe::DataType_t::INT32));
    }
    if (rate > 0) {
      const Layout one = Layout::row_major({1, 1, 1, 1});
      chosen.set_dropout(static_cast<float>(rate), input(kSeed, one, fe::DataType_t::INT64),
                         input(kOffset, one, fe::DataType_t::INT64));
    }
    return chosen;
  }

  void add_forward(double rate) {
    const bool saves = op_.pass == AttentionPass::backward;
    const bool has_stats = op_.pass != AttentionPass::infer;
    auto chosen = options<fe::graph::SDPA_attributes>(rate).set_generate_stats(has_stats);
    // Otherwise rate 0 would become a single operation, which has other engines.
    if (op_.dropout > 0) chosen.set_implementation(fe::AttentionImplementation_t::COMPOSITE);
    const auto [o, stats] = sdpa(input(at_.q), input(at_.k), input(at_.v), chosen);
    lay_out(o, saves ? std::size_t{kSavedO} : at_.o, specs_[at_.q].layout)->set_output(true);
    if (has_stats)
      lay_out(stats, saves ? std::size_t{kSavedStats} : at_.stats, stats_layout())
          ->set_output(true)
          .set_data_type(fe::DataType_t::FLOAT);
  }

  void add_backward(double rate) {
    const auto gradients = sdpa_backward(input(at_.q), input(at_.k), input(at_.v),
                                         input(kSavedO, specs_[at_.q].layout), input(at_.d_o),
                                         input(kSavedStats, stats_layout(), fe::DataType_t::FLOAT),
                                         options<fe::graph::SDPA_backward_attributes>(rate));
    const std::array slots{at_.dq, at_.dk, at_.dv};
    for (std::size_t i = 0; i < slots.size(); ++i)
      lay_out(gradients[i], slots[i], specs_[slots[i]].layout)->set_output(true);
  }

  const Attention& op_;
  Attention::Slots at_;
  std::vector<TensorSpec> specs_;
};

using GraphPtr = std::shared_ptr<fe::graph::Graph>;

// The dropout rate is part of a graph, so probes at rate 0 need the same configuration built twice.
class AttentionRunner final : public Runner {
 public:
  AttentionRunner(const CudnnContext& context, const Attention& op,
                  const Configuration& configuration, GraphPtr restored)
      : context_(context), op_(op), at_(op.slots()), backward_(op.pass == AttentionPass::backward) {
    if (restored) plans_[op.dropout] = std::move(restored);
    for (const double rate : {op.dropout, 0.0}) {
      if (!plans_[rate]) {
        const auto graph = std::make_shared<AttentionGraph>(
            context, context.handle_of_this_thread(), op, !backward_, rate);
        graph->choose(configuration);
        graph->build_plan();
        plans_[rate] = graph;
      }
      workspace_bytes_ = std::max(workspace_bytes_, plans_[rate]->get_workspace_size());
    }
  }

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  void prepare(const Bindings& bindings) override {
    for (std::size_t i = 0; i < bindings.tensors.size(); ++i)
      addresses_[static_cast<std::int64_t>(i)] = bindings.tensors[i];
    if (op_.dropout > 0) {
      const Dropout dropout = download_dropout(*context_.device, bindings, at_.dropout);
      rate_ = dropout.rate;
      for (const auto& [id, value] :
           {std::pair<Id, std::uint64_t>{kSeed, dropout.seed}, {kOffset, 0}})
        context_.device->upload({own(id, sizeof value), sizeof value}, &value);
    }
    if (backward_) run_forward();
  }

  void launch(const Bindings& bindings) override {
    check_launch(plans_.at(rate_)->execute(context_.handle, addresses_, bindings.workspace));
  }

  std::string serialize() const override {
    std::vector<std::uint8_t> bytes;
    if (plans_.at(op_.dropout)->serialize(bytes).is_bad()) return {};  // Its name still replays it.
    return json::from_ubjson(bytes).dump();
  }

 private:
  std::byte* own(Id id, std::int64_t bytes) {
    if (!owned_[id]) owned_[id] = context_.device->allocate(bytes);
    addresses_[id] = owned_[id].get();
    return owned_[id].get();
  }

  void run_forward() {
    // Every configuration shares cuDNN's own choice, which is compiled once.
    static std::pair<std::string, std::map<double, GraphPtr> > latest;
    if (latest.first != op_.spec()) latest = {op_.spec(), {}};
    GraphPtr& forward = latest.second[rate_];
    if (!forward) {
      const auto graph =
          std::make_shared<AttentionGraph>(context_, context_.handle, op_, true, rate_);
      graph->choose_by_heuristics();
      graph->build_plan();
      forward = graph;
    }
    // What lies past a sequence's end is never written, and must not be NaN.
    const auto clear = [&](Id id, std::int64_t bytes) {
      context_.device->paint({own(id, bytes), bytes}, 0);
    };
    clear(kSavedO, op_.tensors()[at_.q].bytes());
    clear(kSavedStats, op_.batch * op_.heads * op_.queries * size_of(DataType::f32));
    const Memory workspace = context_.device->allocate(forward->get_workspace_size() + 1);
    check_launch(forward->execute(context_.handle, addresses_, workspace.get()));
    context_.device->synchronize();
  }

  const CudnnContext& context_;
  const Attention& op_;
  Attention::Slots at_;
  bool backward_;
  std::map<double, GraphPtr> plans_;  // By dropout rate.
  std::int64_t workspace_bytes_ = 0;
  double rate_ = 0;
  Addresses addresses_;
  std::map<Id, Memory> owned_;
};

}  // namespace

std::vector<EngineGraph> graphs(const CudnnContext& context, const Attention& attention) {
  if (size_of(attention.types.input) != 2) throw Unsupported("cuDNN's attention takes f16 or bf16");
  const auto graph = std::make_shared<AttentionGraph>(context, context.handle, attention,
                                                      attention.pass != AttentionPass::backward,
                                                      attention.dropout);
  const auto build = [&](const Configuration& configuration, const Descriptor& config,
                         bool) -> std::unique_ptr<Runner> {
    if (!context.target)
      return std::make_unique<AttentionRunner>(context, attention, configuration, nullptr);
    AttentionGraph(context, nullptr, attention, attention.pass != AttentionPass::backward, 0)
        .choose(configuration);
    return listed_only(config);
  };
  const auto restore = [&](const Configuration& configuration, const std::string& text) {
    const auto restored = std::make_shared<fe::graph::Graph>();
    check(restored->deserialize(context.handle, json::parse(text), false, false));
    return std::make_unique<AttentionRunner>(context, attention, configuration, restored);
  };
  return {{Descriptor({graph, graph->descriptor()}), attention.types, build, restore,
           [&](Candidate& candidate) {
             candidate.arithmetic.own_dropout = attention.dropout > 0;
             // This graph adds dq up with atomics, and its engines have no note for that.
             if (attention.pass == AttentionPass::backward &&
                 std::exchange(candidate.deterministic, false))
               candidate.notes.emplace_back("nondeterministic");
           }}};
}

}  // namespace dnnbench::cuda

#endif
