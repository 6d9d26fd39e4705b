// Pooling as cuDNN's resample operation, which also pads unevenly.
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_graph.h"

namespace dnnbench::cuda {
namespace {

Descriptor resampling(const Pool& op) {
  constexpr std::array kModes{CUDNN_RESAMPLE_MAXPOOL, CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING,
                              CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING};
  Pool planar = op;
  planar.rank = std::max<std::size_t>(op.rank, 2);
  return Descriptor(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR)
      .set(CUDNN_ATTR_RESAMPLE_MODE, kModes.at(static_cast<std::size_t>(op.mode)))
      .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, cudnn_type(widened(op.types.input)))
      .set(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION,
           op.propagates_nan ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN)
      .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE,
           op.mode == PoolMode::max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD)
      .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, static_cast<std::int64_t>(planar.rank))
      .set(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, planar.each(&ConvAxis::taps))
      .set(CUDNN_ATTR_RESAMPLE_STRIDES, planar.each(&ConvAxis::stride))
      .set(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, planar.each(&ConvAxis::pad_begin))
      .set(CUDNN_ATTR_RESAMPLE_POST_PADDINGS, planar.end_padding())
      .finalize();
}

Descriptor forward_operation(GraphBuilder& builder, const Pool& op, std::size_t y) {
  return Descriptor(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, resampling(op))
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, builder.planar(kX))
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, builder.planar(y));
}

}  // namespace

std::vector<EngineGraph> graphs(const CudnnContext& context, const Pool& op) {
  GraphBuilder builder(context, op);
  if (!op.backward) {
    builder.add(forward_operation(builder, op, kY));
    return {builder.finish()};
  }
  TensorSpec saved = op.tensors()[kY];
  const std::size_t y = builder.own(saved);
  // The channels-last engines find each maximum by an index, and without one cuDNN 9.19 crashes.
  saved.type = DataType::i8;
  const bool indexed =
      op.mode == PoolMode::max &&
      op.tensors()[kX].layout.same_storage(Layout::channels_last(op.tensors()[kX].layout.shape));
  if (indexed && op.total(&ConvAxis::taps) > 127)
    throw Unsupported("its 8-bit index cannot count so large a window");
  const std::size_t index = indexed ? builder.own(saved) : kAbsent;
  GraphBuilder prelude = builder;
  Descriptor forward = forward_operation(prelude, op, y);
  Descriptor backward(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR);
  if (indexed) {
    forward.set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC, prelude.planar(index));
    backward.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC, builder.planar(index));
  } else {
    backward.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_XDESC, builder.planar(kX))
        .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_YDESC, builder.planar(y));
  }
  prelude.add(forward);
  builder.add(backward.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, resampling(op))
                  .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC, builder.planar(kDy))
                  .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, builder.planar(kDx)));
  return {builder.finish(prelude.finish_as_prelude())};
}

}  // namespace dnnbench::cuda
