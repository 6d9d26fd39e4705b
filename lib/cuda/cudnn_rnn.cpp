#include "cuda/cudnn_families.h"
#include "cuda/cudnn_legacy.h"

namespace dnnbench::cuda {
namespace {

constexpr auto kAlgorithms = std::to_array<std::pair<cudnnRNNAlgo_t, std::string_view>>({
    {CUDNN_RNN_ALGO_STANDARD, "standard"},
    {CUDNN_RNN_ALGO_PERSIST_STATIC, "persist_static"},
    {CUDNN_RNN_ALGO_PERSIST_DYNAMIC, "persist_dynamic"},
    {CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, "persist_static_small_h"},
});

// One gate's matrix or bias: where it lies in one of our tensors, and in cuDNN's weight space.
struct Piece {
  Rnn::Variable variable;
  std::int64_t offset;
  std::int64_t packed_offset;
  std::int64_t bytes;
};

class RnnRunner final : public Runner {
 public:
  RnnRunner(const CudnnContext& context, const Rnn& op, cudnnRNNAlgo_t algorithm,
            cudnnMathType_t math)
      : context_(context),
        op_(op),
        specs_(op.tensors()),
        at_(op.slots()),
        algorithm_(algorithm),
        math_(math),
        h_(tensor_descriptor(specs_[at_.value[Rnn::kHidden]])),
        c_(op.cell == RnnCell::lstm ? tensor_descriptor(specs_[at_.value[Rnn::kMemory]]) : h_) {
    for (std::int64_t item = 0; item < op.batch; ++item)
      lengths_.push_back(static_cast<int>(op.length(item)));
    x_ = sequence_descriptor(op.input);
    y_ = sequence_descriptor(op.directions() * op.state());
    describe();
    check_setup(cudnnGetRNNWeightSpaceSize(context.live_handle(), rnn_.get(), &weight_bytes_));
    allocate(states_, op.dropout > 0 ? state_bytes() : 0);
    configure({op.dropout});
    check_setup(cudnnGetRNNTempSpaceSizes(context.handle, rnn_.get(), mode(), x_.get(),
                                          &workspace_bytes_, &reserve_bytes_));
  }

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(workspace_bytes_);
  }

  void prepare(const Bindings& bindings) override {
    if (pieces_.empty()) set_up_memory();
    if (op_.dropout > 0) configure(download_dropout(device(), bindings, at_.dropout));
    for (const Piece& piece : pieces_)
      device().copy_within(
          {weights_.data + piece.packed_offset, piece.bytes},
          static_cast<std::byte*>(bindings.tensors[at_.value[piece.variable]]) + piece.offset);
  }

  // A launch advances the mask's generator. A backward one also overwrites what the forward pass
  // has left in the reserve, and adds to the weights' gradient.
  void reset(const Bindings& bindings) override {
    if (op_.dropout > 0) seed();
    if (op_.pass != RnnPass::backward) return;
    forward(bindings, saved_y_.data, nullptr, nullptr);
    device().paint(weight_gradient_, 0);
  }

  void launch(const Bindings& bindings) override {
    if (op_.pass == RnnPass::backward) return backward(bindings);
    forward(bindings, tensor(bindings, at_.y), tensor(bindings, at_.hy), tensor(bindings, at_.cy));
  }

  void collect(const Bindings& bindings) override {
    if (op_.pass != RnnPass::backward) return;
    for (const Piece& piece : pieces_)
      device().copy_within(
          {static_cast<std::byte*>(bindings.tensors[at_.gradient[piece.variable]]) + piece.offset,
           piece.bytes},
          weight_gradient_.data + piece.packed_offset);
  }

 private:
  static void* tensor(const Bindings& bindings, std::size_t slot) {
    return slot == kAbsent ? nullptr : bindings.tensors[slot];
  }
  Device& device() const { return *context_.device; }
  cudnnForwardMode_t mode() const {
    return op_.pass == RnnPass::infer ? CUDNN_FWD_MODE_INFERENCE : CUDNN_FWD_MODE_TRAINING;
  }
  // Full sequences in time-major order are packed as they are, and more algorithms take that.
  bool is_padded() const { return op_.has_lengths() || op_.batch_major; }

  std::shared_ptr<cudnnRNNDataStruct> sequence_descriptor(std::int64_t width) const {
    auto data = create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
    const auto padded = op_.batch_major ? CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED
                                        : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
    double zero = 0;  // In every type.
    to_ints({op_.steps * op_.batch * width});
    check_setup(cudnnSetRNNDataDescriptor(
        data.get(), cudnn_type(op_.types.input),
        is_padded() ? padded : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, static_cast<int>(op_.steps),
        static_cast<int>(op_.batch), static_cast<int>(width), lengths_.data(), &zero));
    return data;
  }

  void describe() {
    constexpr std::array kCells{CUDNN_LSTM, CUDNN_GRU, CUDNN_RNN_TANH, CUDNN_RNN_RELU};
    const std::vector<int> sizes = to_ints({op_.input, op_.hidden, op_.state(), op_.layers});
    check_setup(cudnnSetRNNDescriptor_v8(
        rnn_.get(), algorithm_, kCells.at(static_cast<std::size_t>(op_.cell)),
        CUDNN_RNN_DOUBLE_BIAS, op_.bidirectional ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
        op_.skip_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT, cudnn_type(op_.types.input),
        cudnn_compute_type(op_.types), math_, sizes[0], sizes[1], sizes[2], sizes[3], mask_.get(),
        is_padded() ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED));
  }

  std::size_t state_bytes() const {
    std::size_t bytes = 0;
    check(cudnnDropoutGetStatesSize(context_.handle, &bytes));
    return bytes;
  }

  void seed() const {
    check(cudnnSetDropoutDescriptor(mask_.get(), context_.handle, static_cast<float>(dropout_.rate),
                                    states_.data, static_cast<std::size_t>(states_.bytes),
                                    dropout_.seed));
  }

  void configure(const Dropout& dropout) {
    const bool changes_rate = !configured_ || dropout.rate != dropout_.rate;
    dropout_ = dropout;
    seed();
    if (!changes_rate) return;
    describe();
    if (algorithm_ == CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
      check_setup(cudnnBuildRNNDynamic(context_.handle, rnn_.get(), static_cast<int>(op_.batch)));
    configured_ = true;
  }

  void allocate(Region& region, std::size_t bytes) {
    if (bytes == 0) return;
    region.bytes = static_cast<std::int64_t>(bytes);
    region.data = owned_.emplace_back(device().allocate(region.bytes)).get();
    device().paint(region, 0);
  }

  void set_up_memory() {
    allocate(weights_, weight_bytes_);
    allocate(reserve_, reserve_bytes_);
    allocate(device_lengths_, lengths_.size() * sizeof(int));
    device().upload(device_lengths_, lengths_.data());
    if (op_.pass == RnnPass::backward) {
      allocate(weight_gradient_, weight_bytes_);
      allocate(saved_y_, static_cast<std::size_t>(specs_[at_.y].bytes()));
    }
    std::vector<Piece> pieces;
    for (std::int64_t index = 0; index < op_.layers * op_.directions(); ++index) {
      for (std::int64_t id = 0; id < 2 * op_.gates() + (op_.projection > 0 ? 1 : 0); ++id)
        locate(index, id, pieces);
    }
    pieces_ = std::move(pieces);
  }

  // cuDNN numbers the input weights of the gates, then the recurrent ones, then the projection.
  void locate(std::int64_t index, std::int64_t id, std::vector<Piece>& pieces) const {
    const auto matrix = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    const auto bias = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    void* matrix_address = nullptr;
    void* bias_address = nullptr;
    check(cudnnGetRNNWeightParams(context_.handle, rnn_.get(), static_cast<int>(index),
                                  weight_bytes_, weights_.data, static_cast<int>(id), matrix.get(),
                                  &matrix_address, bias.get(), &bias_address));
    const auto add = [&](Rnn::Variable variable, std::int64_t row,
                         cudnnTensorDescriptor_t described, void* address) {
      if (at_.value[variable] == kAbsent) return;
      const TensorSpec& spec = specs_[at_.value[variable]];
      const std::int64_t gates = variable == Rnn::kProjection ? 1 : op_.gates();
      const std::int64_t bytes = spec.bytes() / spec.layout.shape[0] / gates;
      std::size_t described_bytes = 0;
      if (address != nullptr) check(cudnnGetTensorSizeInBytes(described, &described_bytes));
      if (address == nullptr || std::cmp_not_equal(described_bytes, bytes))
        throw Unsupported("its weight space has no place for all of {}", spec.name);
      pieces.push_back({variable, (row * gates + id % op_.gates()) * bytes,
                        static_cast<std::byte*>(address) - weights_.data, bytes});
    };
    if (id == 2 * op_.gates()) return add(Rnn::kProjection, index, matrix.get(), matrix_address);
    const bool recurrent = id >= op_.gates();
    const bool later = !recurrent && index >= op_.directions();
    const Rnn::Variable weights = later ? Rnn::kLaterWeights : Rnn::kFirstWeights;
    add(recurrent ? Rnn::kRecurrent : weights, later ? index - op_.directions() : index,
        matrix.get(), matrix_address);
    add(recurrent ? Rnn::kStateBias : Rnn::kInputBias, index, bias.get(), bias_address);
  }

  const std::int32_t* lengths() const {
    return reinterpret_cast<const std::int32_t*>(device_lengths_.data);
  }

  void forward(const Bindings& b, void* y, void* hy, void* cy) const {
    check_setup(cudnnRNNForward(
        context_.handle, rnn_.get(), mode(), lengths(), x_.get(), tensor(b, at_.value[Rnn::kInput]),
        y_.get(), y, h_.get(), tensor(b, at_.value[Rnn::kHidden]), hy, c_.get(),
        tensor(b, at_.value[Rnn::kMemory]), cy, weight_bytes_, weights_.data, workspace_bytes_,
        b.workspace, reserve_bytes_, reserve_.data));
  }

  void backward(const Bindings& b) const {
    check_setup(cudnnRNNBackwardData_v8(
        context_.handle, rnn_.get(), lengths(), y_.get(), saved_y_.data, tensor(b, at_.y), x_.get(),
        tensor(b, at_.gradient[Rnn::kInput]), h_.get(), tensor(b, at_.value[Rnn::kHidden]),
        tensor(b, at_.hy), tensor(b, at_.gradient[Rnn::kHidden]), c_.get(),
        tensor(b, at_.value[Rnn::kMemory]), tensor(b, at_.cy),
        tensor(b, at_.gradient[Rnn::kMemory]), weight_bytes_, weights_.data, workspace_bytes_,
        b.workspace, reserve_bytes_, reserve_.data));
    check_setup(cudnnRNNBackwardWeights_v8(
        context_.handle, rnn_.get(), CUDNN_WGRAD_MODE_ADD, lengths(), x_.get(),
        tensor(b, at_.value[Rnn::kInput]), h_.get(), tensor(b, at_.value[Rnn::kHidden]), y_.get(),
        saved_y_.data, weight_bytes_, weight_gradient_.data, workspace_bytes_, b.workspace,
        reserve_bytes_, reserve_.data));
  }

  const CudnnContext& context_;
  const Rnn& op_;
  std::vector<TensorSpec> specs_;
  Rnn::Slots at_;
  cudnnRNNAlgo_t algorithm_;
  cudnnMathType_t math_;
  std::shared_ptr<cudnnTensorStruct> h_, c_;
  std::shared_ptr<cudnnRNNDataStruct> x_, y_;
  std::shared_ptr<cudnnDropoutStruct> mask_ =
      create(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);
  std::shared_ptr<cudnnRNNStruct> rnn_ =
      create(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
  std::vector<int> lengths_;
  Dropout dropout_;
  bool configured_ = false;
  std::size_t weight_bytes_ = 0;
  std::size_t workspace_bytes_ = 0;
  std::size_t reserve_bytes_ = 0;
  std::vector<Memory> owned_;
  Region weights_, weight_gradient_, reserve_, states_, device_lengths_, saved_y_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Rnn& op) {
  std::vector<Candidate> candidates;
  for (const auto& algorithm : kAlgorithms) {
    for (const auto& math : kMathTypes) {
      Candidate& candidate = candidates.emplace_back(legacy_candidate(
          fmt::format("{}:{}", algorithm.second, math.second), [&context, &op, algorithm, math] {
            return std::make_unique<RnnRunner>(context, op, algorithm.first, math.first);
          }));
      candidate.arithmetic = permitted_by(math.first, op.types);
      candidate.arithmetic.short_functions = allows_short_functions(op.types);
      candidate.arithmetic.own_dropout = op.dropout > 0;
      // As frameworks choose: tensor cores wherever the problem allows them.
      candidate.recommended =
          algorithm.first == CUDNN_RNN_ALGO_STANDARD &&
          math.first == (allows_short_functions(op.types) ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH);
      const Rnn::Slots at = op.slots();
      candidate.in_place.assign(at.gradient.begin(), at.gradient.end());
    }
  }
  return candidates;
}

}  // namespace dnnbench::cuda
