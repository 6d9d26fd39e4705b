#include "cuda/cudnn_graph.h"

#include <algorithm>
#include <utility>

#include "backend/calls.h"
#include "cuda/cudnn_plan.h"
#include "ops/conv.h"

namespace dnnbench::cuda {
namespace {

cudnnPointwiseMode_t mode_of(const PostStep& step) {
  switch (step.kind) {
    case PostKind::scale:
    case PostKind::mul:
      return CUDNN_POINTWISE_MUL;
    case PostKind::bias:
    case PostKind::add:
      return CUDNN_POINTWISE_ADD;
    case PostKind::amax:
      return CUDNN_POINTWISE_IDENTITY;
    case PostKind::elu:
      return CUDNN_POINTWISE_ELU_FWD;
    case PostKind::sigmoid:
      return CUDNN_POINTWISE_SIGMOID_FWD;
    case PostKind::tanh:
      return CUDNN_POINTWISE_TANH_FWD;
    case PostKind::gelu:
      return CUDNN_POINTWISE_GELU_FWD;
    case PostKind::gelu_tanh:
      return CUDNN_POINTWISE_GELU_APPROX_TANH_FWD;
    case PostKind::swish:
      return CUDNN_POINTWISE_SWISH_FWD;
    default:
      return CUDNN_POINTWISE_RELU_FWD;
  }
}

cudnnPointwiseMode_t derivative_of(cudnnPointwiseMode_t function) {
  static const std::map<cudnnPointwiseMode_t, cudnnPointwiseMode_t> derivatives{
      {CUDNN_POINTWISE_RELU_FWD, CUDNN_POINTWISE_RELU_BWD},
      {CUDNN_POINTWISE_ELU_FWD, CUDNN_POINTWISE_ELU_BWD},
      {CUDNN_POINTWISE_SIGMOID_FWD, CUDNN_POINTWISE_SIGMOID_BWD},
      {CUDNN_POINTWISE_TANH_FWD, CUDNN_POINTWISE_TANH_BWD},
      {CUDNN_POINTWISE_GELU_FWD, CUDNN_POINTWISE_GELU_BWD},
      {CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, CUDNN_POINTWISE_GELU_APPROX_TANH_BWD},
      {CUDNN_POINTWISE_SWISH_FWD, CUDNN_POINTWISE_SWISH_BWD}};
  return derivatives.at(function);
}

Descriptor function_of(const PostStep& step, cudnnPointwiseMode_t mode, DataType compute) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, cudnn_type(compute));
  if (step.is_clamp() && step.kind != PostKind::relu)
    function.set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, step.a)
        .set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, step.b);
  if (step.kind == PostKind::leaky_relu)
    function.set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, step.a);
  if (step.kind == PostKind::elu) function.set(CUDNN_ATTR_POINTWISE_ELU_ALPHA, step.a);
  if (step.kind == PostKind::swish) function.set(CUDNN_ATTR_POINTWISE_SWISH_BETA, step.a);
  return function.finalize();
}

// cuDNN's precompiled fused convolutions take only scale, add, bias and relu, in that order, with
// both scales as attributes of the add.
bool is_precompiled_chain(const Product& op) {
  std::vector<PostKind> kinds;
  kinds.reserve(op.post.steps.size());
  for (const PostStep& step : op.post.steps) kinds.push_back(step.kind);
  const auto* conv = dynamic_cast<const Conv*>(&op);
  if (conv == nullptr || conv->computed() != kFeature || is_fp8(op.types.input) || kinds.empty())
    return false;
  if (kinds.front() == PostKind::scale) kinds.erase(kinds.begin());
  if (!kinds.empty() && kinds.back() == PostKind::relu) kinds.pop_back();
  return kinds == std::vector{PostKind::add, PostKind::bias} ||
         kinds == std::vector{PostKind::bias};
}

}  // namespace

Layout along(const Layout& like, std::size_t axis) {
  Layout layout{Dims(like.shape.size(), 1), Dims(like.shape.size(), 1), like.block};
  layout.shape[axis] = like.shape[axis];
  for (std::size_t i = 0; i < like.shape.size(); ++i) {
    const bool outside = i < axis || like.strides[i] > like.strides[axis];
    layout.strides[i] = outside ? like.shape[axis] : like.block;
  }
  return layout;
}

Descriptor GraphBuilder::describe(std::int64_t id, cudnnDataType_t type, const Layout& layout,
                                  bool is_virtual, bool by_value) const {
  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  Dims shape = layout.shape;
  Dims strides = layout.strides;
  if (layout.block > 1) {
    shape[1] /= layout.block;
    for (std::int64_t& stride : strides) stride /= layout.block;
    tensor.set(CUDNN_ATTR_TENSOR_VECTOR_COUNT, layout.block)
        .set(CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION, std::int64_t{1});
  }
  if (by_value) tensor.set_flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE);
  if (is_virtual) tensor.set_flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL);
  if (std::ranges::count(reordered_, static_cast<std::size_t>(id)) > 0)
    tensor.set(CUDNN_ATTR_TENSOR_REORDERING_MODE, CUDNN_TENSOR_REORDERING_INT8x32);
  return tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kCudnnAlignment)
      .finalize();
}

Descriptor GraphBuilder::tensor(std::size_t position, const Layout& layout) {
  const auto id = static_cast<std::int64_t>(position);
  wiring_.positions[id] = position;
  return describe(id, cudnn_type(specs_[position].type), layout, false);
}

Descriptor GraphBuilder::bits(std::size_t position, const Layout& layout) {
  const auto id = static_cast<std::int64_t>(position);
  wiring_.positions[id] = position;
  return describe(id, CUDNN_DATA_BOOLEAN, layout, false);
}

std::size_t GraphBuilder::own(TensorSpec spec) {
  own_bytes_.push_back(spec.bytes());
  specs_.push_back(std::move(spec));
  return specs_.size() - 1;
}

Descriptor GraphBuilder::constant(double value, std::size_t rank) {
  wiring_.constants[next_id_] = value;
  return describe(next_id_++, cudnn_type(wiring_.constant_type), Layout::row_major(Dims(rank, 1)),
                  false);
}

Descriptor GraphBuilder::host_scalar(double value, std::size_t rank) {
  wiring_.values[next_id_] = value;
  return describe(next_id_++, cudnn_type(wiring_.constant_type), Layout::row_major(Dims(rank, 1)),
                  false, true);
}

Descriptor GraphBuilder::sums_of(const Product& op) {
  const std::size_t output = op.contraction().output;
  return op.post.empty() ? tensor(output)
                         : intermediate(op.unfused()->types.output, specs_[output].layout);
}

Descriptor GraphBuilder::pointwise(const PostStep& step, cudnnPointwiseMode_t mode,
                                   const Descriptor& x, std::pair<double, double> alphas) {
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation
      .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR,
           function_of(step, mode, wiring_.constant_type))
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x);
  with_wide_type(wiring_.constant_type, [&]<class T>(T) {
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, static_cast<T>(alphas.first))
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, static_cast<T>(alphas.second));
  });
  has_functions_ |= step.is_transcendental();
  return operation;
}

Descriptor GraphBuilder::apply(cudnnPointwiseMode_t mode, const std::vector<Descriptor>& inputs,
                               const Descriptor& y) {
  Descriptor operation = pointwise({}, mode, inputs.front());
  if (inputs.size() > 1) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, inputs.back());
  add(operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y));
  return y;
}

void GraphBuilder::add_pointwise(const PostStep& step, const Descriptor& x,
                                 const std::optional<Descriptor>& side, const Descriptor& y,
                                 std::pair<double, double> alphas) {
  Descriptor operation = pointwise(step, mode_of(step), x, alphas);
  if (side) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *side);
  add(operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y));
}

void GraphBuilder::add_derivative(const PostStep& step, const Descriptor& x, const Descriptor& dy,
                                  const Descriptor& dx) {
  add(pointwise(step, derivative_of(mode_of(step)), x)
          .set(CUDNN_ATTR_OPERATION_POINTWISE_DYDESC, dy)
          .set(CUDNN_ATTR_OPERATION_POINTWISE_DXDESC, dx));
}

void GraphBuilder::add_amax(const PostStep& step, const Descriptor& x, std::size_t rank) {
  Descriptor reduction(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  reduction.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_REDUCE_TENSOR_AMAX)
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, cudnn_type(wiring_.constant_type))
      .finalize();
  add(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC,
               tensor(step.tensor, Layout::row_major(Dims(rank, 1)))));
  wiring_.cleared.push_back(step.tensor);
}

void GraphBuilder::add_steps(const Product& op, Descriptor sums) {
  const Contraction sum = op.contraction();
  const Layout layout = specs_[sum.output].layout;
  const std::size_t rank = layout.shape.size();
  const bool precompiled = is_precompiled_chain(op);
  const auto fresh = [&] { return intermediate(wiring_.constant_type, layout); };
  const auto times = [&](const Descriptor& x, double factor, const Descriptor& y) {
    add_pointwise({PostKind::scale}, x, constant(factor, rank), y);
    return y;
  };
  double alpha = 1;
  Descriptor x = std::move(sums);
  for (const PostStep& step : op.post.steps) {
    const bool last = &step == &op.post.steps.back();
    if (step.kind == PostKind::amax) add_amax(step, x, rank);
    if (precompiled && step.kind == PostKind::scale) alpha = step.a;
    if ((step.kind == PostKind::amax && !last) || (precompiled && step.kind == PostKind::scale))
      continue;
    const Descriptor y = last ? tensor(sum.output) : fresh();
    if (step.kind == PostKind::scale) {
      times(x, step.a, y);
    } else if (step.kind == PostKind::linear) {
      const Descriptor scaled = times(x, step.a, fresh());
      add_pointwise({PostKind::add}, scaled, constant(step.b, rank), y);
    } else if (step.kind == PostKind::bias) {
      if (alpha != 1 && !op.post.has(PostKind::add)) {
        // A side input of weight 0. The output cannot stand in for it, since it starts as NaN.
        const Descriptor unread = tensor(own(specs_[sum.output]));
        const Descriptor scaled = fresh();
        add_pointwise({PostKind::add}, std::exchange(x, scaled), unread, scaled, {alpha, 0});
      }
      add_pointwise(step, x, tensor(step.tensor, along(layout, sum.bias_axis)), y);
    } else if (precompiled && step.kind == PostKind::add) {
      add_pointwise(step, x, tensor(step.tensor), y, {alpha, step.a});
    } else if (step.has_side_input()) {
      add_pointwise(step, x,
                    step.a == 1 ? tensor(step.tensor) : times(tensor(step.tensor), step.a, fresh()),
                    y);
    } else {
      add_pointwise(step, x, std::nullopt, y);
    }
    x = y;
  }
}

EngineGraph GraphBuilder::finish_as_prelude() {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (context_.handle != nullptr) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, context_.handle);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_).finalize();
  return {graph, types_,
          [&context = context_, wiring = wiring_](const Configuration&, const Descriptor& config,
                                                  bool compiled) {
            return build_plan(context, wiring, config, compiled);
          },
          [&context = context_, wiring = wiring_](const Configuration&, const std::string& json) {
            return restore_plan(context, wiring, json);
          },
          [approximates = has_functions_ && allows_short_functions(types_),
           has_products = has_products_](Candidate& candidate) {
            // The fusion engines note tensor cores even where there is nothing for those to do.
            if (!has_products) candidate.arithmetic = {};
            // Its kernels may use the GPU's approximate tanh, and have no note for that.
            candidate.arithmetic.short_functions = approximates;
          }};
}

EngineGraph GraphBuilder::finish(std::optional<EngineGraph> prelude) {
  EngineGraph graph = finish_as_prelude();
  const auto complete = [&context = context_, bytes = own_bytes_,
                         calls = prelude ? std::optional(default_calls(context_, *prelude))
                                         : std::nullopt](std::unique_ptr<Runner> runner) {
    return with_own_tensors(std::move(runner), context.device, bytes,
                            calls ? make_runner(*calls) : nullptr);
  };
  graph.build = [complete, build = graph.build](const auto&... given) {
    return complete(build(given...));
  };
  graph.restore = [complete, restore = graph.restore](const auto&... given) {
    return complete(restore(given...));
  };
  return graph;
}

}  // namespace dnnbench::cuda
