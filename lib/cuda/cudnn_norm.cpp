// Batch, layer and RMS norm as operation graphs.
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_graph.h"

namespace dnnbench::cuda {
namespace {

class NormGraph {
 public:
  NormGraph(const CudnnContext& context, const Norm& op)
      : op_(op),
        at_(op.slots()),
        builder_(context, op),
        layout_(at_least_4d(op.tensors()[at_.x].layout)) {
    if (!op.is_batch()) layout_ = Layout::channels_last(layout_.shape);
    if (op.pass != NormPass::backward) return;
    // What the forward pass leaves, and the bias that it needs.
    const std::vector<TensorSpec> specs = op.tensors();
    TensorSpec statistic = specs[at_.scale];
    statistic.layout = statistic_layout();
    at_.y = builder_.own(specs[at_.x]);
    if (op.has_add && op.activation && op.activation->kind == PostKind::relu)
      mask_ = builder_.own(specs[at_.x]);
    if (op.kind != NormKind::rms) at_.mean = builder_.own(statistic);
    at_.inv_std = builder_.own(statistic);
    if (at_.bias == kAbsent) at_.bias = builder_.own(specs[at_.scale]);
  }

  EngineGraph forward() {
    const bool fused = op_.activation || op_.has_add;
    if (op_.uses_running_statistics()) {
      add_steps(normalise_pointwise(fused ? wide_image() : image(at_.y)));
    } else {
      add_steps(add_forward(fused ? wide_image() : image(at_.y)));
    }
    return builder_.finish();
  }

  EngineGraph prelude() {
    if (mask_ != kAbsent) {
      add_steps(add_forward(wide_image()));
      builder_.apply(CUDNN_POINTWISE_CMP_GT, {image(at_.y), scalar(0)},
                     builder_.bits(mask_, layout_));
    } else {
      add_forward(image(at_.y));
    }
    return builder_.finish_as_prelude();
  }

  EngineGraph backward(EngineGraph prelude) {
    Descriptor operation(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_NORM_BWD_MODE, mode())
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, image(at_.x))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, undo_steps())
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, parameter(at_.scale))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, statistic(at_.inv_std))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, image(at_.dx))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, parameter(at_.dscale));
    if (at_.mean != kAbsent)
      operation.set(CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, statistic(at_.mean));
    // Only RMS norm can do without the bias's gradient.
    if (at_.dbias != kAbsent || op_.kind != NormKind::rms)
      operation.set(
          CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC,
          parameter(at_.dbias != kAbsent ? at_.dbias : builder_.own(op_.tensors()[at_.scale])));
    builder_.add(operation);
    return builder_.finish(std::move(prelude));
  }

 private:
  cudnnBackendNormMode_t mode() const {
    return std::array{CUDNN_BATCH_NORM, CUDNN_LAYER_NORM, CUDNN_RMS_NORM}.at(
        static_cast<std::size_t>(op_.kind));
  }
  Layout statistic_layout() const {
    return op_.is_batch() ? along(layout_, 1) : Layout::row_major({layout_.shape[0], 1, 1, 1});
  }
  Descriptor image(std::size_t slot) { return builder_.tensor(slot, layout_); }
  Descriptor wide_image() { return builder_.intermediate(widened(op_.types.input), layout_); }
  Descriptor parameter(std::size_t slot) { return builder_.tensor(slot, along(layout_, 1)); }
  Descriptor statistic(std::size_t slot) { return builder_.tensor(slot, statistic_layout()); }
  Descriptor scalar(double value) { return builder_.host_scalar(value, layout_.shape.size()); }

  Descriptor forward_operation(cudnnBackendNormFwdPhase_t phase, const Descriptor& y) {
    Descriptor operation(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_MODE, mode())
        .set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, phase)
        .set(CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, image(at_.x))
        .set(CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, parameter(at_.scale))
        .set(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, y);
    if (at_.bias == kAbsent && op_.kind != NormKind::rms)
      at_.bias = builder_.own(op_.tensors()[at_.scale]);
    for (const auto& [name, slot] :
         {std::pair{CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, at_.mean},
          {CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, at_.inv_std}}) {
      if (slot != kAbsent) operation.set(name, statistic(slot));
    }
    if (at_.bias != kAbsent)
      operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, parameter(at_.bias));
    return operation;
  }

  Descriptor add_forward(const Descriptor& y) {
    Descriptor operation = forward_operation(
        op_.pass == NormPass::infer ? CUDNN_NORM_FWD_INFERENCE : CUDNN_NORM_FWD_TRAINING, y);
    operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, scalar(op_.eps));
    if (at_.new_running_mean != kAbsent) {
      operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, scalar(op_.momentum))
          .set(CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, statistic(at_.running_mean))
          .set(CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, statistic(at_.running_var))
          .set(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC,
               statistic(at_.new_running_mean))
          .set(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC,
               statistic(at_.new_running_var));
    }
    builder_.add(operation);
    return y;
  }

  // The norm operation would take the inverse deviation ready-made, and leave that work untimed.
  Descriptor normalise_pointwise(const Descriptor& y) {
    const auto vector = [&] {
      return builder_.intermediate(widened(op_.types.input), statistic_layout());
    };
    const Descriptor shifted = builder_.apply(
        CUDNN_POINTWISE_ADD, {statistic(at_.running_var), scalar(op_.eps)}, vector());
    const Descriptor inv_std = builder_.apply(CUDNN_POINTWISE_RSQRT, {shifted}, vector());
    const Descriptor centred = builder_.apply(
        CUDNN_POINTWISE_SUB, {image(at_.x), statistic(at_.running_mean)}, wide_image());
    const Descriptor normal = builder_.apply(CUDNN_POINTWISE_MUL, {centred, inv_std}, wide_image());
    const Descriptor scaled =
        builder_.apply(CUDNN_POINTWISE_MUL, {normal, parameter(at_.scale)}, wide_image());
    return builder_.apply(CUDNN_POINTWISE_ADD, {scaled, parameter(at_.bias)}, y);
  }

  void add_steps(Descriptor x) {
    if (op_.has_add)
      x = builder_.apply(CUDNN_POINTWISE_ADD, {x, image(at_.z)},
                         op_.activation ? wide_image() : image(at_.y));
    if (op_.activation) builder_.add_pointwise(*op_.activation, x, std::nullopt, image(at_.y));
  }

  // The gradient before the fused steps. Without a mask, the activation's input is made again.
  Descriptor undo_steps() {
    if (!op_.activation)
      return op_.has_add ? builder_.apply(CUDNN_POINTWISE_IDENTITY, {image(at_.dy)}, image(at_.dz))
                         : image(at_.dy);
    if (mask_ != kAbsent)
      return builder_.apply(CUDNN_POINTWISE_MUL, {image(at_.dy), builder_.bits(mask_, layout_)},
                            image(at_.dz));
    Descriptor input = wide_image();
    builder_.add(forward_operation(CUDNN_NORM_FWD_INFERENCE, input));
    if (op_.has_add)
      input = builder_.apply(CUDNN_POINTWISE_ADD, {input, image(at_.z)}, wide_image());
    const Descriptor gradient =
        op_.has_add ? image(at_.dz) : builder_.intermediate(op_.types.input, layout_);
    builder_.add_derivative(*op_.activation, input, image(at_.dy), gradient);
    return gradient;
  }

  const Norm& op_;
  Norm::Slots at_;
  GraphBuilder builder_;
  Layout layout_;
  std::size_t mask_ =
      kAbsent;  // Where add+relu lets the gradient through; cuDNN fuses no other form.
};

}  // namespace

std::vector<EngineGraph> graphs(const CudnnContext& context, const Norm& op) {
  if (op.per_activation) throw Unsupported("the graph API has no per-activation norm");
  if (op.pass != NormPass::backward) return {NormGraph(context, op).forward()};
  return {NormGraph(context, op).backward(NormGraph(context, op).prelude())};
}

}  // namespace dnnbench::cuda
