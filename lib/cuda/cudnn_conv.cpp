#include "cuda/cudnn_conv.h"

#include <algorithm>
#include <array>

#include "cuda/cudnn_graph.h"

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

EngineGraph graph_of(const CudnnContext& context, const Conv& conv, bool reordered) {
  GraphBuilder builder(context, conv);
  std::vector<std::size_t> packed{kFilter};
  for (const PostStep& step : conv.post.steps) {
    if (step.kind == PostKind::bias) packed.push_back(step.tensor);
  }
  if (reordered) builder.mark_reordered(packed);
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
  const Descriptor sums = builder.sums_of(conv);
  for (const ConvTensor which : {kImage, kFilter, kFeature})
    operation.set(names.tensors[which], which == conv.computed() ? sums : builder.tensor(which));
  with_wide_type(conv.types.input,
                 [&]<class T>(T) { operation.set(names.alpha, T{1}).set(names.beta, T{0}); });
  builder.add(operation.set(names.convolution, convolution));
  builder.add_steps(conv, sums);
  EngineGraph graph = builder.finish();
  if (reordered) graph.prefix = kReorderedPrefix;
  graph.amend = [&context, conv, reordered, general = graph.amend](Candidate& candidate) {
    general(candidate);
    complete_declaration(candidate, conv);
    if (reordered) feed_reordered(candidate, context, conv);
  };
  return graph;
}

// In cuDNN 9.19 the tiled FFT engines drop their note where they work in one dimension, and the
// Winograd filter gradient never has one. Fused graphs number their engines differently.
Transform unnoted_transform(const Candidate& candidate, const Conv& conv) {
  const std::string engine = candidate.name.substr(0, candidate.name.find('_'));
  if (!conv.post.empty()) return Transform::none;
  if (engine == "eng17" && conv.computed() == kFilter) return Transform::winograd4;
  return engine == (conv.computed() == kImage ? "eng5" : "eng4") ? Transform::fft : Transform::none;
}

}  // namespace

Conv as_cudnn_takes_it(Conv conv) {
  const bool blocked =
      conv.activation_order.block > 1 || (conv.filter_order && conv.filter_order->block > 1);
  if (blocked && conv.types.input != DataType::i8)
    throw Unsupported("cuDNN has blocked layouts only for 8-bit integers");
  if (conv.rank > 1) return conv;
  conv.rank = 2;
  const auto add_height = [](AxisOrder& order) {
    order.letters.insert(order.letters.find('w'), "h");
  };
  add_height(conv.activation_order);
  if (conv.filter_order) add_height(*conv.filter_order);
  return conv;
}

void complete_declaration(Candidate& candidate, const Conv& conv) {
  Arithmetic& arithmetic = candidate.arithmetic;
  if (arithmetic.transform == Transform::none)
    arithmetic.transform = unnoted_transform(candidate, conv);
  const bool winograd =
      arithmetic.transform == Transform::winograd2 || arithmetic.transform == Transform::winograd4;
  arithmetic.narrow_transform = winograd && arithmetic.tensor_cores;
  // For 5x5 filters it uses large tiles without a note, and errs by 2% even in f32.
  if (arithmetic.transform == Transform::winograd4 && conv.axes[2].taps > 3)
    candidate.uncheckable = kLargeWinograd;
}

std::vector<EngineGraph> graphs(const CudnnContext& context, const Conv& conv) {
  const Conv planar = as_cudnn_takes_it(conv);
  std::vector<EngineGraph> all;
  if (may_reorder(planar)) all.push_back(graph_of(context, planar, true));
  all.push_back(graph_of(context, planar, false));
  return all;
}

}  // namespace dnnbench::cuda
