#include "cuda/cudnn_legacy.h"

#include <algorithm>
#include <map>

#include "cuda/cudnn_engines.h"

namespace dnnbench::cuda {
namespace {

cudnnDataType_t legacy_type(DataType type, const Layout& layout) {
  if (is_fp8(type)) throw Unsupported("the legacy API has no fp8");
  if (layout.block == 1) return cudnn_type(type);
  if (type != DataType::i8) throw Unsupported("the legacy API has blocked layouts only for i8");
  return layout.block == 4 ? CUDNN_DATA_INT8x4 : CUDNN_DATA_INT8x32;
}

cudnnTensorFormat_t filter_format(const Layout& layout) {
  if (layout.block > 1) return CUDNN_TENSOR_NCHW_VECT_C;
  const Layout first = Layout::row_major(layout.shape);
  const Layout last = Layout::channels_last(layout.shape);
  if (!layout.same_storage(first) && !layout.same_storage(last))
    throw Unsupported("the legacy API has only oihw and ohwi filters");
  // Both orders fit a 1x1 filter; the one that was asked for keeps the kernels that match it.
  const bool channels_last = !layout.same_storage(first) ||
                             (layout.strides == last.strides && layout.strides != first.strides);
  return channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
}

}  // namespace

std::vector<int> to_ints(const Dims& values) {
  if (std::ranges::max(values) > std::numeric_limits<int>::max())
    throw Unsupported("the legacy API has 32-bit sizes");
  return {values.begin(), values.end()};
}

std::shared_ptr<cudnnTensorStruct> tensor_descriptor(DataType type, const Layout& layout) {
  to_ints({layout.span()});
  auto tensor = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  const auto rank = static_cast<int>(layout.shape.size());
  check_setup(layout.block > 1 ? cudnnSetTensorNdDescriptorEx(
                                     tensor.get(), CUDNN_TENSOR_NCHW_VECT_C,
                                     legacy_type(type, layout), rank, to_ints(layout.shape).data())
                               : cudnnSetTensorNdDescriptor(tensor.get(), legacy_type(type, layout),
                                                            rank, to_ints(layout.shape).data(),
                                                            to_ints(layout.strides).data()));
  return tensor;
}

std::shared_ptr<cudnnFilterStruct> filter_descriptor(const TensorSpec& spec) {
  const Layout& layout = spec.layout;
  to_ints({layout.span()});
  auto filter = create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  check_setup(cudnnSetFilterNdDescriptor(
      filter.get(), legacy_type(spec.type, layout), filter_format(layout),
      static_cast<int>(layout.shape.size()), to_ints(layout.shape).data()));
  return filter;
}

std::shared_ptr<cudnnActivationStruct> activation_descriptor(const PostStep& function) {
  static const std::map<PostKind, cudnnActivationMode_t> modes{
      {PostKind::relu, CUDNN_ACTIVATION_RELU},
      {PostKind::relu6, CUDNN_ACTIVATION_CLIPPED_RELU},
      {PostKind::clipped_relu, CUDNN_ACTIVATION_CLIPPED_RELU},
      {PostKind::elu, CUDNN_ACTIVATION_ELU},
      {PostKind::sigmoid, CUDNN_ACTIVATION_SIGMOID},
      {PostKind::tanh, CUDNN_ACTIVATION_TANH},
      {PostKind::swish, CUDNN_ACTIVATION_SWISH}};
  if (!modes.contains(function.kind))
    throw Unsupported("the legacy API has no {}", function.name());
  const cudnnActivationMode_t mode = modes.at(function.kind);
  auto activation = create(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
  check_setup(cudnnSetActivationDescriptor(
      activation.get(), mode, CUDNN_PROPAGATE_NAN,
      mode == CUDNN_ACTIVATION_CLIPPED_RELU ? function.b : function.a));
  if (mode == CUDNN_ACTIVATION_SWISH)
    check_setup(cudnnSetActivationDescriptorSwishBeta(activation.get(), function.a));
  return activation;
}

void require_symmetric_padding(const Window& window) {
  for (const ConvAxis& axis : window.axes) {
    const std::int64_t room = axis.image + 2 * axis.pad_begin - axis.window();
    if (room < 0 || room / axis.stride + 1 != axis.feature)
      throw Unsupported("the legacy API has only symmetric padding");
  }
}

Scalars::Scalars(DataType data) {
  with_wide_type(data == DataType::f64 ? data : DataType::f32, [&]<class T>(T) {
    static constexpr std::array<T, 2> kValues{1, 0};
    one = &kValues.front();
    zero = &kValues.back();
  });
}

Arithmetic permitted_by(cudnnMathType_t math, const Precision& precision) {
  Arithmetic arithmetic;
  arithmetic.tensor_cores = math != CUDNN_FMA_MATH && precision.input != DataType::f64;
  if (precision.input == DataType::f32 && arithmetic.tensor_cores) {
    arithmetic.operands =
        math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? Operands::f16 : Operands::tf32;
  }
  arithmetic.narrow_accumulator = precision.accumulator == DataType::f16;
  return arithmetic;
}

Candidate legacy_candidate(std::string name, std::function<std::unique_ptr<Runner>()> build) {
  return {.name = std::move(name),
          .deterministic = true,
          .recommended = true,
          .alignment = kCudnnAlignment,
          .notes = {"legacy API"},
          .unasked = true,
          .build = std::move(build)};
}

}  // namespace dnnbench::cuda
