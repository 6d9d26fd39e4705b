// Activation and tensor transform as graphs of one pointwise operation.
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_graph.h"

namespace dnnbench::cuda {

std::vector<EngineGraph> graphs(const CudnnContext& context, const Activation& op) {
  GraphBuilder builder(context, op);
  if (op.backward) {
    builder.add_derivative(op.function, builder.planar(kX), builder.planar(kDy),
                           builder.planar(kDx));
  } else {
    builder.add_pointwise(op.function, builder.planar(kX), std::nullopt, builder.planar(kY));
  }
  return {builder.finish()};
}

std::vector<EngineGraph> graphs(const CudnnContext& context, const Conversion& op) {
  GraphBuilder builder(context, op);
  std::vector inputs{builder.planar(kX)};
  if (op.scale != 1)
    inputs.push_back(builder.host_scalar(op.scale, at_least_4d(op.images.layout()).shape.size()));
  builder.apply(op.scale != 1 ? CUDNN_POINTWISE_MUL : CUDNN_POINTWISE_IDENTITY, inputs,
                builder.planar(kY));
  return {builder.finish()};
}

}  // namespace dnnbench::cuda
