#include <algorithm>
#include <array>
#include <limits>

#include "cuda/cudnn_conv.h"

namespace dnnbench::cuda {
namespace {

struct LegacyAlgorithm {
  ConvTensor computed;
  int value;
  std::string_view name;
  Transform transform = Transform::none;
  bool uses_atomics = false;
};

constexpr auto kAlgorithms = std::to_array<LegacyAlgorithm>({
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "implicit_gemm"},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "implicit_precomp_gemm"},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, "gemm"},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, "direct"},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_FFT, "fft", Transform::fft},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, "fft_tiling", Transform::fft},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "winograd", Transform::winograd2},
    {kFeature, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Transform::winograd4},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, "algo0", Transform::none, true},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, "algo1"},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, "fft", Transform::fft},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, "fft_tiling", Transform::fft},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, "winograd", Transform::winograd2},
    {kImage, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Transform::winograd4},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, "algo0", Transform::none, true},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, "algo1"},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, "fft", Transform::fft},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, "algo3", Transform::none, true},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD, "winograd", Transform::winograd2},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     Transform::winograd4},
    {kFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, "fft_tiling", Transform::fft},
});

constexpr auto kMathTypes = std::to_array<std::pair<cudnnMathType_t, std::string_view>>({
    {CUDNN_FMA_MATH, "fma"},
    {CUDNN_DEFAULT_MATH, "default_math"},
    {CUDNN_TENSOR_OP_MATH, "tensor_op"},
    {CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, "tensor_op_convert"},
});

// cuDNN accepts some sizes that have overflowed, so they are checked here.
std::vector<int> to_ints(const Dims& values) {
  if (std::ranges::max(values) > std::numeric_limits<int>::max())
    throw Unsupported("the legacy API has 32-bit sizes");
  return {values.begin(), values.end()};
}

template <class Struct>
std::shared_ptr<Struct> create(cudnnStatus_t (*make)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
  Struct* created = nullptr;
  check(make(&created));
  return {created, destroy};
}

std::shared_ptr<cudnnTensorStruct> tensor_descriptor(const TensorSpec& spec) {
  to_ints({spec.layout.span()});
  auto tensor = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check_setup(cudnnSetTensorNdDescriptor(
      tensor.get(), cudnn_type(spec.type), static_cast<int>(spec.layout.shape.size()),
      to_ints(spec.layout.shape).data(), to_ints(spec.layout.strides).data()));
  return tensor;
}

std::shared_ptr<cudnnFilterStruct> filter_descriptor(const TensorSpec& spec) {
  const Layout& layout = spec.layout;
  to_ints({layout.span()});
  const Layout last = Layout::channels_last(layout.shape);
  const bool first_fits = layout.same_storage(Layout::row_major(layout.shape));
  if (!first_fits && !layout.same_storage(last))
    throw Unsupported("the legacy API has only oihw and ohwi filters");
  // Both orders fit a 1x1 filter; the one that was asked for keeps the kernels that match it.
  const bool channels_last =
      !first_fits ||
      (layout.strides == last.strides && layout.strides != Layout::row_major(layout.shape).strides);
  auto filter = create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  check_setup(cudnnSetFilterNdDescriptor(
      filter.get(), cudnn_type(spec.type), channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
      static_cast<int>(layout.shape.size()), to_ints(layout.shape).data()));
  return filter;
}

std::shared_ptr<cudnnConvolutionStruct> convolution_descriptor(const Conv& conv,
                                                               cudnnMathType_t math) {
  for (const ConvAxis& axis : conv.axes) {
    const std::int64_t room = axis.image + 2 * axis.pad_begin - axis.window();
    if (room < 0 || room / axis.stride + 1 != axis.feature)
      throw Unsupported("the legacy API has only symmetric padding");
  }
  auto convolution = create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  check_setup(cudnnSetConvolutionNdDescriptor(
      convolution.get(), static_cast<int>(conv.rank),
      to_ints(conv.each(&ConvAxis::pad_begin)).data(), to_ints(conv.each(&ConvAxis::stride)).data(),
      to_ints(conv.each(&ConvAxis::dilation)).data(),
      conv.flip ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION, cudnn_compute_type(conv.types)));
  check_setup(cudnnSetConvolutionGroupCount(convolution.get(), static_cast<int>(conv.groups)));
  check_setup(cudnnSetConvolutionMathType(convolution.get(), math));
  return convolution;
}

class LegacyRunner final : public Runner {
 public:
  LegacyRunner(cudnnHandle_t handle, const Conv& conv, const LegacyAlgorithm& algorithm,
               cudnnMathType_t math)
      : handle_(handle), algorithm_(algorithm), input_type_(conv.types.input) {
    const std::vector<TensorSpec> tensors = conv.tensors();
    x_ = tensor_descriptor(tensors[kImage]);
    w_ = filter_descriptor(tensors[kFilter]);
    y_ = tensor_descriptor(tensors[kFeature]);
    conv_ = convolution_descriptor(conv, math);
    forget_last_error();
    check_setup(query_workspace());
  }

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(workspace_bytes_);
  }

  void launch(const Bindings& bindings) override {
    with_wide_type(input_type_, [&]<class T>(T) {
      const T one = 1;
      const T zero = 0;
      check(execute(bindings, &one, &zero));
    });
  }

 private:
  cudnnStatus_t query_workspace() {
    if (algorithm_.computed == kFeature) {
      return cudnnGetConvolutionForwardWorkspaceSize(
          handle_, x_.get(), w_.get(), conv_.get(), y_.get(),
          static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_.value), &workspace_bytes_);
    }
    if (algorithm_.computed == kImage) {
      return cudnnGetConvolutionBackwardDataWorkspaceSize(
          handle_, w_.get(), y_.get(), conv_.get(), x_.get(),
          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_.value), &workspace_bytes_);
    }
    return cudnnGetConvolutionBackwardFilterWorkspaceSize(
        handle_, x_.get(), y_.get(), conv_.get(), w_.get(),
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_.value), &workspace_bytes_);
  }

  cudnnStatus_t execute(const Bindings& bindings, const void* alpha, const void* beta) const {
    void* const x = bindings.tensors[kImage];
    void* const w = bindings.tensors[kFilter];
    void* const y = bindings.tensors[kFeature];
    if (algorithm_.computed == kFeature) {
      return cudnnConvolutionForward(handle_, alpha, x_.get(), x, w_.get(), w, conv_.get(),
                                     static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_.value),
                                     bindings.workspace, workspace_bytes_, beta, y_.get(), y);
    }
    if (algorithm_.computed == kImage) {
      return cudnnConvolutionBackwardData(
          handle_, alpha, w_.get(), w, y_.get(), y, conv_.get(),
          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_.value), bindings.workspace,
          workspace_bytes_, beta, x_.get(), x);
    }
    return cudnnConvolutionBackwardFilter(
        handle_, alpha, x_.get(), x, y_.get(), y, conv_.get(),
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_.value), bindings.workspace,
        workspace_bytes_, beta, w_.get(), w);
  }

  cudnnHandle_t handle_;
  LegacyAlgorithm algorithm_;
  DataType input_type_;
  std::shared_ptr<cudnnTensorStruct> x_;
  std::shared_ptr<cudnnFilterStruct> w_;
  std::shared_ptr<cudnnTensorStruct> y_;
  std::shared_ptr<cudnnConvolutionStruct> conv_;
  std::size_t workspace_bytes_ = 0;
};

// The legacy API has no notes, so this is what each math type permits.
Arithmetic declared(const LegacyAlgorithm& algorithm, cudnnMathType_t math,
                    const Precision& precision) {
  Arithmetic arithmetic;
  arithmetic.tensor_cores = math != CUDNN_FMA_MATH && precision.input != DataType::f64;
  if (precision.input == DataType::f32 && arithmetic.tensor_cores) {
    arithmetic.operands =
        math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? Operands::f16 : Operands::tf32;
  }
  arithmetic.narrow_accumulator = precision.accumulator == DataType::f16;
  // Atomic additions go straight into the output.
  if (algorithm.uses_atomics && size_of(precision.output) == 2)
    arithmetic.narrow_partial_sums = kUnknownPartialSums;
  arithmetic.transform = algorithm.transform;
  const bool winograd =
      algorithm.transform != Transform::none && algorithm.transform != Transform::fft;
  arithmetic.narrow_transform = winograd && arithmetic.tensor_cores;
  return arithmetic;
}

}  // namespace

std::vector<Candidate> legacy_candidates(cudnnHandle_t handle, const Conv& conv) {
  std::vector<Candidate> candidates;
  for (const LegacyAlgorithm& algorithm : kAlgorithms) {
    if (algorithm.computed != conv.computed()) continue;
    for (const auto& [math, math_name] : kMathTypes) {
      Candidate& candidate = candidates.emplace_back();
      candidate.name = fmt::format("{}:{}", algorithm.name, math_name);
      candidate.arithmetic = declared(algorithm, math, conv.types);
      candidate.deterministic = !algorithm.uses_atomics;
      candidate.alignment = kCudnnAlignment;
      candidate.notes = {"legacy API"};

      // The handle is not safe to share between threads, so the query happens here.
      try {
        candidate.build = [runner = LegacyRunner(handle, conv, algorithm, math)] {
          return std::make_unique<LegacyRunner>(runner);
        };
      } catch (const Error&) {
        candidate.fail_with_current_exception();
      }
    }
  }
  return candidates;
}

}  // namespace dnnbench::cuda
