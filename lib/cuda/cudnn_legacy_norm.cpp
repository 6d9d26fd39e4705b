// Batch norm on cuDNN's legacy API.
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_legacy.h"

namespace dnnbench::cuda {
namespace {

// Positions after the operator's tensors. The backward pass needs all, and training the first.
enum Own : std::uint8_t { kReserve, kSavedY, kSavedMean, kSavedInvStd, kZeroBias };

cudnnBatchNormOps_t fused_steps(const Norm& op, cudnnBatchNormMode_t mode) {
  if (!op.activation && !op.has_add) return CUDNN_BATCHNORM_OPS_BN;
  if (mode != CUDNN_BATCHNORM_SPATIAL_PERSISTENT || !op.activation ||
      op.activation->kind != PostKind::relu)
    throw Unsupported(
        "the legacy API fuses only relu and add+relu, in the persistent mode of train and bwd");
  if (op.types.input != DataType::f16 ||
      !op.images.layout().same_storage(Layout::channels_last(op.images.shape)) ||
      op.images.shape[1] % 4 != 0)
    throw Unsupported("the legacy API fuses only in f16 and nhwc, with a multiple of 4 channels");
  return op.has_add ? CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION : CUDNN_BATCHNORM_OPS_BN_ACTIVATION;
}

class BatchNorm {
 public:
  BatchNorm(const CudnnContext& context, const Norm& op, cudnnBatchNormMode_t mode)
      : context_(context),
        op_(op),
        specs_(op.tensors()),
        at_(op.slots()),
        mode_(mode),
        steps_(fused_steps(op, mode)),
        scalars_(op.types.input),
        x_(planar_descriptor(specs_[at_.x])),
        parameter_(create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor)) {
    if (op.per_activation && !op.images.layout().same_storage(Layout::row_major(op.images.shape)))
      throw Unsupported("the legacy API derives per-activation parameters in nchw only");
    check_setup(cudnnDeriveBNTensorDescriptor(parameter_.get(), x_.get(), mode));
    if (op.activation) activation_ = activation_descriptor(*op.activation);
    if (op.has_add) z_ = x_;
    if (op.pass != NormPass::infer) query_sizes();
  }

  Calls inference() const {
    return {[*this](const Bindings& bindings) {
      const std::vector<void*>& tensors = bindings.tensors;
      check_setup(cudnnBatchNormalizationForwardInference(
          context_.handle, mode_, scalars_.one, scalars_.zero, x_.get(), tensors[at_.x], x_.get(),
          tensors[at_.y], parameter_.get(), tensors[at_.scale], tensors[at_.bias],
          tensors[at_.running_mean], tensors[at_.running_var], op_.eps));
    }};
  }

  Calls training() const {
    Calls calls{[*this](const Bindings& bindings) { train(bindings); },
                static_cast<std::int64_t>(forward_bytes_)};
    if (op_.pass == NormPass::backward) return calls;
    // It updates the running statistics in place.
    calls.reset = [*this](const Bindings& bindings) {
      for (const auto& [from, to] : {std::pair{at_.running_mean, at_.new_running_mean},
                                     {at_.running_var, at_.new_running_var}})
        context_.device->copy_within(
            {static_cast<std::byte*>(bindings.tensors[to]), specs_[to].bytes()},
            bindings.tensors[from]);
    };
    return calls;
  }

  Calls backward() const {
    return {[*this](const Bindings& bindings) { differentiate(bindings); },
            static_cast<std::int64_t>(backward_bytes_)};
  }

  Dims own_bytes() const {
    const std::int64_t parameter = specs_[at_.scale].bytes();
    const auto reserve = static_cast<std::int64_t>(reserve_bytes_);
    return op_.pass == NormPass::backward
               ? Dims{reserve, specs_[at_.x].bytes(), parameter, parameter, parameter}
               : Dims{reserve};
  }

 private:
  void query_sizes() {
    auto* const handle = context_.live_handle();
    check_setup(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
        handle, mode_, steps_, activation_.get(), x_.get(), &reserve_bytes_));
    check_setup(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
        handle, mode_, steps_, x_.get(), z_.get(), x_.get(), parameter_.get(), activation_.get(),
        &forward_bytes_));
    if (op_.pass == NormPass::backward)
      check_setup(cudnnGetBatchNormalizationBackwardExWorkspaceSize(
          handle, mode_, steps_, x_.get(), x_.get(), x_.get(), z_.get(), x_.get(), parameter_.get(),
          activation_.get(), &backward_bytes_));
  }

  void* tensor(const Bindings& bindings, std::size_t slot,
               std::optional<Own> otherwise = std::nullopt) const {
    if (slot != kAbsent) return bindings.tensors[slot];
    return otherwise ? bindings.tensors[specs_.size() + *otherwise] : nullptr;
  }

  void train(const Bindings& b) const {
    check_setup(cudnnBatchNormalizationForwardTrainingEx(
        context_.handle, mode_, steps_, scalars_.one, scalars_.zero, x_.get(), tensor(b, at_.x),
        z_.get(), tensor(b, at_.z), x_.get(), tensor(b, at_.y, kSavedY), parameter_.get(),
        tensor(b, at_.scale), tensor(b, at_.bias, kZeroBias), op_.momentum,
        tensor(b, at_.new_running_mean), tensor(b, at_.new_running_var), op_.eps,
        tensor(b, at_.mean, kSavedMean), tensor(b, at_.inv_std, kSavedInvStd), activation_.get(),
        b.workspace, forward_bytes_, tensor(b, kAbsent, kReserve), reserve_bytes_));
  }

  void differentiate(const Bindings& b) const {
    check_setup(cudnnBatchNormalizationBackwardEx(
        context_.handle, mode_, steps_, scalars_.one, scalars_.zero, scalars_.one, scalars_.zero,
        x_.get(), tensor(b, at_.x), x_.get(), tensor(b, kAbsent, kSavedY), x_.get(),
        tensor(b, at_.dy), z_.get(), tensor(b, at_.dz), x_.get(), tensor(b, at_.dx),
        parameter_.get(), tensor(b, at_.scale), tensor(b, at_.bias, kZeroBias),
        tensor(b, at_.dscale), tensor(b, at_.dbias), op_.eps, tensor(b, kAbsent, kSavedMean),
        tensor(b, kAbsent, kSavedInvStd), activation_.get(), b.workspace, backward_bytes_,
        tensor(b, kAbsent, kReserve), reserve_bytes_));
  }

  const CudnnContext& context_;
  const Norm& op_;
  std::vector<TensorSpec> specs_;
  Norm::Slots at_;
  cudnnBatchNormMode_t mode_;
  cudnnBatchNormOps_t steps_;
  Scalars scalars_;
  std::shared_ptr<cudnnTensorStruct> x_;
  std::shared_ptr<cudnnTensorStruct> z_;
  std::shared_ptr<cudnnTensorStruct> parameter_;
  std::shared_ptr<cudnnActivationStruct> activation_;
  std::size_t reserve_bytes_ = 0;
  std::size_t forward_bytes_ = 0;
  std::size_t backward_bytes_ = 0;
};

Candidate norm_candidate(std::string name, const CudnnContext& context, const Norm& op,
                         cudnnBatchNormMode_t mode) {
  Candidate candidate = legacy_candidate(std::move(name), [&context, &op, mode] {
    const BatchNorm norm(context, op, mode);
    if (op.pass == NormPass::infer) return make_runner(norm.inference());
    if (op.pass == NormPass::train)
      return with_own_tensors(make_runner(norm.training()), context.device, norm.own_bytes());
    return with_own_tensors(make_runner(norm.backward()), context.device, norm.own_bytes(),
                            make_runner(norm.training()));
  });
  candidate.arithmetic.narrow_range = mode == CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
  if (op.pass == NormPass::train)
    candidate.in_place = {op.slots().new_running_mean, op.slots().new_running_var};
  return candidate;
}

}  // namespace

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Norm& op) {
  if (!op.is_batch()) return {};
  if (op.per_activation)
    return {norm_candidate("per_activation", context, op, CUDNN_BATCHNORM_PER_ACTIVATION)};
  std::vector<Candidate> candidates{
      norm_candidate("spatial", context, op, CUDNN_BATCHNORM_SPATIAL)};
  if (op.pass != NormPass::infer)
    candidates.push_back(
        norm_candidate("spatial_persistent", context, op, CUDNN_BATCHNORM_SPATIAL_PERSISTENT));
  return candidates;
}

}  // namespace dnnbench::cuda
