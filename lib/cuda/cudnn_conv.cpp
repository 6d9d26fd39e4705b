#include "cuda/cudnn_conv.h"

#include <algorithm>
#include <array>

namespace dnnbench::cuda {
namespace {

struct OperationNames {
  cudnnBackendDescriptorType_t kind;
  std::array<cudnnBackendAttributeName_t, 3> tensors;  // In the order of ConvTensor.
  cudnnBackendAttributeName_t convolution;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
};

// Indexed by the tensor that is computed.
constexpr std::array kOperations{
    OperationNames{
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
        {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    OperationNames{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                   {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
    OperationNames{
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA}};

// The legacy API has no 1-D convolution, and frameworks add a height for the graph API too.
Conv at_least_2d(Conv conv) {
  if (conv.rank > 1) return conv;
  conv.rank = 2;
  const auto add_height = [](AxisOrder& order) {
    order.letters.insert(order.letters.find('w'), "h");
  };
  add_height(conv.activation_order);
  if (conv.filter_order) add_height(*conv.filter_order);
  return conv;
}

Descriptor graph_operation(const Conv& conv) {
  Descriptor convolution(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  convolution.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, cudnn_compute_type(conv.types))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
           conv.flip ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<std::int64_t>(conv.rank))
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, conv.each(&ConvAxis::pad_begin))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, conv.each(&ConvAxis::pad_end))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, conv.each(&ConvAxis::dilation))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, conv.each(&ConvAxis::stride))
      .finalize();

  const OperationNames& names = kOperations[conv.computed()];
  Descriptor operation(names.kind);
  const std::vector<TensorSpec> tensors = conv.tensors();
  for (std::size_t i = 0; i < tensors.size(); ++i)
    operation.set(names.tensors.at(i), graph_tensor(i, tensors[i].type, tensors[i].layout));
  with_wide_type(conv.types.input,
                 [&]<class T>(T) { operation.set(names.alpha, T{1}).set(names.beta, T{0}); });
  return operation.set(names.convolution, convolution).finalize();
}

// In cuDNN 9.19 the tiled FFT engines drop their note where they work in one dimension, and the
// Winograd filter gradient never has one.
void supply_missing_note(Candidate& candidate, ConvTensor computed) {
  const std::string engine = candidate.name.substr(0, candidate.name.find('_'));
  Transform transform = Transform::none;
  if (engine == (computed == kImage ? "eng5" : "eng4")) transform = Transform::fft;
  if (engine == "eng17" && computed == kFilter) transform = Transform::winograd4;
  Arithmetic& arithmetic = candidate.arithmetic;
  if (transform == Transform::none || arithmetic.transform != Transform::none) return;
  arithmetic.transform = transform;
  arithmetic.narrow_transform = transform != Transform::fft && arithmetic.tensor_cores;
}

}  // namespace

std::vector<Candidate> cudnn_candidates(const CudnnContext& context, const Conv& conv) {
  if (conv.activation_order.block > 1 || (conv.filter_order && conv.filter_order->block > 1)) {
    return {unsupported_candidate("all", "cuDNN has blocked layouts only for 8-bit integers")};
  }
  const Conv planar = at_least_2d(conv);
  std::vector<Candidate> candidates;
  try {
    candidates = engine_candidates(context, {graph_operation(planar)}, conv.types);
  } catch (const Unsupported& refusal) {
    candidates = {unsupported_candidate("graph", refusal.what())};
  }
  if (context.handle != nullptr)
    std::ranges::move(legacy_candidates(context.handle, planar), std::back_inserter(candidates));
  for (Candidate& candidate : candidates) {
    supply_missing_note(candidate, conv.computed());
    // For 5x5 filters it uses large tiles without a note, and errs by 2% even in f32.
    if (candidate.arithmetic.transform == Transform::winograd4 && conv.axes[2].taps > 3)
      candidate.uncheckable = kLargeWinograd;
  }
  return candidates;
}

}  // namespace dnnbench::cuda
