#include "cuda/cudnn_legacy.h"

#include <algorithm>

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

}  // namespace dnnbench::cuda
