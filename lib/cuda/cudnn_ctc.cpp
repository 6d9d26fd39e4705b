// CTC loss, with the labels on the device or on the host.
#include <algorithm>

#include "cuda/cuda_device.h"
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_legacy.h"

namespace dnnbench::cuda {
namespace {

class CtcRunner final : public Runner {
 public:
  CtcRunner(const CudnnContext& context, const Ctc& op, cudnnCTCLossAlgo_t algorithm, bool on_host)
      : context_(context),
        op_(op),
        algorithm_(algorithm),
        on_host_(on_host),
        logits_(tensor_descriptor(op.tensors()[Ctc::kLogits])) {
    for (std::int64_t item = 0; item < op.batch; ++item) {
      step_counts_.push_back(static_cast<int>(op.lengths(item).steps));
      label_counts_.push_back(static_cast<int>(op.lengths(item).labels));
    }
    check_setup(cudnnSetCTCLossDescriptor_v9(
        loss_.get(), CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
        CUDNN_CTC_ZERO_OOB_GRADIENTS, std::max(std::ranges::max(label_counts_), 1)));
    // The size may depend on the labels, through their repeats. Equal ones need the most.
    labels_.assign(static_cast<std::size_t>(op.batch * op.labels), 1);
    workspace_bytes_ = needed_bytes();
  }

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(workspace_bytes_);
  }

  // cuDNN takes the labels of all items without gaps between them.
  void prepare(const Bindings& bindings) override {
    Device& device = *context_.device;
    const auto padded =
        download_all<int>(device, bindings.tensors[Ctc::kLabels], std::ssize(labels_));
    auto next = labels_.begin();
    for (std::int64_t item = 0; item < op_.batch; ++item)
      next = std::copy_n(padded.begin() + item * op_.labels, op_.lengths(item).labels, next);
    if (needed_bytes() > workspace_bytes_)
      throw Unavailable("its workspace grows with these labels");
    const std::int64_t bytes = std::ssize(labels_) * size_of(DataType::i32);
    if (!device_labels_) device_labels_ = device.allocate(bytes);
    device.upload({device_labels_.get(), bytes}, labels_.data());
  }

  // It writes no gradient past an item's last step.
  void reset(const Bindings& bindings) override {
    const std::int64_t row = op_.classes * size_of(DataType::f32);
    for (std::int64_t i = 0; i < op_.steps * op_.batch; ++i) {
      if (i / op_.batch >= step_counts_.begin()[i % op_.batch])
        context_.device->paint(
            {static_cast<std::byte*>(bindings.tensors[Ctc::kGradient]) + i * row, row}, 0);
    }
  }

  void launch(const Bindings& bindings) override {
    if (on_host_ && is_being_captured())
      throw Unsupported("a CUDA graph cannot replay a call with labels on the host");
    const std::vector<void*>& at = bindings.tensors;
    check_setup(on_host_
                    ? cudnnCTCLoss(context_.handle, logits_.get(), at[Ctc::kLogits], labels_.data(),
                                   label_counts_.data(), step_counts_.data(), at[Ctc::kLoss],
                                   logits_.get(), at[Ctc::kGradient], algorithm_, loss_.get(),
                                   bindings.workspace, workspace_bytes_)
                    : cudnnCTCLoss_v8(
                          context_.handle, algorithm_, loss_.get(), logits_.get(), at[Ctc::kLogits],
                          as<int>(device_labels_), static_cast<int*>(at[Ctc::kLabelCounts]),
                          static_cast<int*>(at[Ctc::kStepCounts]), at[Ctc::kLoss], logits_.get(),
                          at[Ctc::kGradient], workspace_bytes_, bindings.workspace));
  }

 private:
  bool is_being_captured() const {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(open_gpu(context_.device_index).stream, &status));
    return status != cudaStreamCaptureStatusNone;
  }

  std::size_t needed_bytes() const {
    std::size_t bytes = 0;
    auto* const handle = context_.live_handle();
    check_setup(on_host_ ? cudnnGetCTCLossWorkspaceSize(handle, logits_.get(), logits_.get(),
                                                        labels_.data(), label_counts_.data(),
                                                        step_counts_.data(), algorithm_,
                                                        loss_.get(), &bytes)
                         : cudnnGetCTCLossWorkspaceSize_v8(handle, algorithm_, loss_.get(),
                                                           logits_.get(), logits_.get(), &bytes));
    return bytes;
  }

  const CudnnContext& context_;
  const Ctc& op_;
  cudnnCTCLossAlgo_t algorithm_;
  bool on_host_;
  std::shared_ptr<cudnnTensorStruct> logits_;
  std::shared_ptr<cudnnCTCLossStruct> loss_ =
      create(cudnnCreateCTCLossDescriptor, cudnnDestroyCTCLossDescriptor);
  std::vector<int> step_counts_;
  std::vector<int> label_counts_;
  std::vector<int> labels_;
  Memory device_labels_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Ctc& op) {
  if (op.types.input != DataType::f32) throw Unsupported("cuDNN's CTC loss takes f32 only");
  // Beyond these limits its kernels are known to access memory out of bounds.
  for (std::int64_t item = 0; item < op.batch; ++item) {
    if (op.lengths(item).labels > std::min<std::int64_t>(op.lengths(item).steps, 255))
      throw Unsupported("cuDNN's CTC loss takes at most 255 labels, and no more than steps");
  }
  std::vector<Candidate> candidates;
  for (const auto& choice : {std::pair{CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, "deterministic"},
                             {CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC, "nondeterministic"}}) {
    for (const bool on_host : {false, true}) {
      candidates.push_back(
          legacy_candidate(fmt::format("{}:{}_labels", choice.second, on_host ? "host" : "device"),
                           [&context, &op, choice, on_host] {
                             return std::make_unique<CtcRunner>(context, op, choice.first, on_host);
                           }));
      candidates.back().deterministic = choice.first == CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    }
  }
  return candidates;
}

}  // namespace dnnbench::cuda
