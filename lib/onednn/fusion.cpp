#include "onednn/fusion.h"

#include <utility>

#include "onednn/search.h"

namespace dnnbench::onednn {
namespace {

using dnnl::algorithm;

// The bias with sizes of 1 around it.
dnnl::memory::desc bias_desc(TensorSpec spec, std::size_t rank, std::size_t axis) {
  Dims shape(rank, 1);
  shape[axis] = spec.layout.shape[0];
  spec.layout = Layout::row_major(shape);
  return describe_tensor(spec);
}

}  // namespace

Function function_of(const PostStep& step) {
  const auto a = static_cast<float>(step.a);
  const auto b = static_cast<float>(step.b);
  switch (step.kind) {
    case PostKind::scale:
    case PostKind::linear:
      return {algorithm::eltwise_linear, a, b};
    case PostKind::relu:
    case PostKind::leaky_relu:
      return {algorithm::eltwise_relu, a};
    case PostKind::elu:
      return {algorithm::eltwise_elu, a};
    case PostKind::sigmoid:
      return {algorithm::eltwise_logistic};
    case PostKind::tanh:
      return {algorithm::eltwise_tanh};
    case PostKind::gelu:
      return {algorithm::eltwise_gelu_erf};
    case PostKind::gelu_tanh:
      return {algorithm::eltwise_gelu_tanh};
    case PostKind::swish:
      return {algorithm::eltwise_swish, a};
    case PostKind::amax:
      throw Unsupported("oneDNN cannot fuse amax");
    default:
      return {algorithm::eltwise_clip, a, b};
  }
}

Fusion fuse(const Product& op, std::size_t bias_rank, bool any_layout) {
  const std::vector<TensorSpec> specs = op.tensors();
  const Contraction sum = op.contraction();
  Fusion fusion{base_attributes(op)};
  auto step = op.post.steps.begin();
  const auto next_is = [&](PostKind kind) {
    return step != op.post.steps.end() && step->kind == kind;
  };
  if (size_of(op.types.input) == 1 && next_is(PostKind::scale)) {
    fusion.attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 0);
    fusion.arguments.push_back(
        {.id = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, .constant = static_cast<float>(step++->a)});
  }
  if (next_is(PostKind::bias)) {
    fusion.bias = bias_desc(specs[step->tensor], bias_rank, bias_rank - 1);
    fusion.arguments.push_back({DNNL_ARG_BIAS, step++->tensor, fusion.bias});
  }
  dnnl::post_ops ops;
  bool summed = false;
  for (; step != op.post.steps.end(); ++step) {
    if (!step->has_side_input()) {
      const Function function = function_of(*step);
      ops.append_eltwise(function.kind, function.alpha, function.beta);
    } else if (step->a != 1) {
      if (std::exchange(summed, true))
        throw Unsupported("oneDNN can fuse only one add with a scale");
      if (specs[step->tensor].type != op.types.output)
        throw Unsupported("oneDNN can scale only a side input of the output's type");
      ops.append_sum(static_cast<float>(step->a));
      fusion.arguments.push_back({kSummand, step->tensor, describe_tensor(specs[step->tensor])});
    } else {
      const bool bias = step->kind == PostKind::bias;
      const auto stored =
          bias ? bias_desc(specs[step->tensor], specs[sum.output].axes.size(), sum.bias_axis)
               : describe_tensor(specs[step->tensor]);
      fusion.arguments.push_back(
          {DNNL_ARG_ATTR_MULTIPLE_POST_OP(ops.len()) | DNNL_ARG_SRC_1, step->tensor, stored});
      ops.append_binary(step->kind == PostKind::mul ? algorithm::binary_mul : algorithm::binary_add,
                        any_layout && !bias ? in_any_layout(stored) : stored);
    }
  }
  fusion.attributes.set_post_ops(ops);
  return fusion;
}

}  // namespace dnnbench::onednn
