#include <algorithm>
#include <array>
#include <limits>

#include "cuda/cudnn_conv.h"
#include "cuda/cudnn_legacy.h"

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

std::shared_ptr<cudnnConvolutionStruct> convolution_descriptor(const Conv& conv,
                                                               cudnnMathType_t math) {
  require_symmetric_padding(conv);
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

// It computes relu(alpha conv + beta z + bias), or that without relu; or else just alpha conv.
AffinePost legacy_epilogue(const Conv& conv) {
  const AffinePost post = AffinePost::of(conv.post, "the legacy API");
  if (post.amax || post.out_scale != 1 ||
      (post.activation && post.activation->kind != PostKind::relu))
    throw Unsupported("the legacy API fuses only scale, add, bias and relu, in that order");
  if ((post.add || post.activation) && !post.bias)
    throw Unsupported("the legacy API fuses add and relu only with a bias");
  if (post.bias && conv.computed() != kFeature)
    throw Unsupported("the legacy API fuses only a forward convolution");
  return post;
}

class LegacyRunner final : public Runner {
 public:
  LegacyRunner(cudnnHandle_t handle, const Conv& conv, const LegacyAlgorithm& algorithm,
               cudnnMathType_t math, bool reordered)
      : handle_(handle),
        algorithm_(algorithm),
        input_type_(conv.types.input),
        post_(legacy_epilogue(conv)) {
    const std::vector<TensorSpec> tensors = conv.tensors();
    x_ = tensor_descriptor(tensors[kImage]);
    w_ = filter_descriptor(tensors[kFilter]);
    y_ = tensor_descriptor(tensors[kFeature]);
    conv_ = convolution_descriptor(conv, math);
    if (reordered) check_setup(cudnnSetConvolutionReorderType(conv_.get(), CUDNN_NO_REORDER));
    if (post_.bias) describe_epilogue(tensors[post_.bias->tensor], conv.rank);
    forget_last_error();
    check_setup(query_workspace());
  }

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(workspace_bytes_);
  }

  void launch(const Bindings& bindings) override {
    with_wide_type(input_type_, [&]<class T>(T) {
      const auto alpha = static_cast<T>(post_.alpha);
      const auto beta = static_cast<T>(post_.add ? post_.add->a : 0);
      check(execute(bindings, &alpha, &beta));
    });
  }

 private:
  void describe_epilogue(const TensorSpec& bias, std::size_t rank) {
    // Other algorithms have applied relu all the same.
    if (!post_.activation && algorithm_.value != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
      throw Unsupported("only implicit_precomp_gemm fuses a bias without relu");
    Dims shape(rank + 2, 1);
    shape[1] = bias.layout.shape[0];
    bias_ = tensor_descriptor(bias.type, Layout::row_major(shape));
    activation_ = create(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
    check_setup(cudnnSetActivationDescriptor(
        activation_.get(), post_.activation ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
        CUDNN_NOT_PROPAGATE_NAN, 0));
  }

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
    if (post_.bias) {
      return cudnnConvolutionBiasActivationForward(
          handle_, alpha, x_.get(), x, w_.get(), w, conv_.get(),
          static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_.value), bindings.workspace,
          workspace_bytes_, beta, y_.get(), post_.add ? bindings.tensors[post_.add->tensor] : y,
          bias_.get(), bindings.tensors[post_.bias->tensor], activation_.get(), y_.get(), y);
    }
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
  AffinePost post_;
  std::shared_ptr<cudnnTensorStruct> bias_;
  std::shared_ptr<cudnnActivationStruct> activation_;
  std::shared_ptr<cudnnTensorStruct> x_;
  std::shared_ptr<cudnnFilterStruct> w_;
  std::shared_ptr<cudnnTensorStruct> y_;
  std::shared_ptr<cudnnConvolutionStruct> conv_;
  std::size_t workspace_bytes_ = 0;
};

Arithmetic declared(const LegacyAlgorithm& algorithm, cudnnMathType_t math,
                    const Precision& precision) {
  Arithmetic arithmetic = permitted_by(math, precision);
  // Atomic additions go straight into the output.
  if (algorithm.uses_atomics && size_of(precision.output) == 2)
    arithmetic.narrow_partial_sums = kUnknownPartialSums;
  arithmetic.transform = algorithm.transform;
  return arithmetic;
}

Candidate conv_candidate(const CudnnContext& context, const Conv& conv,
                         const LegacyAlgorithm& algorithm, cudnnMathType_t math,
                         std::string_view math_name, bool reordered) {
  Candidate candidate{
      .name = fmt::format("{}{}:{}", reordered ? kReorderedPrefix : "", algorithm.name, math_name),
      .arithmetic = declared(algorithm, math, conv.types),
      .deterministic = !algorithm.uses_atomics,
      .alignment = kCudnnAlignment,
      .notes = {"legacy API"}};
  // The handle is not safe to share between threads, so the query happens here.
  try {
    candidate.build = [runner = LegacyRunner(context.handle, conv, algorithm, math, reordered)] {
      return std::make_unique<LegacyRunner>(runner);
    };
  } catch (const Error&) {
    candidate.fail_with_current_exception();
  }
  complete_declaration(candidate, conv);
  if (reordered) feed_reordered(candidate, context, conv);
  return candidate;
}

}  // namespace

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Conv& conv) {
  if (context.handle == nullptr) return {};  // Each needs the answer to a query.
  const Conv planar = as_cudnn_takes_it(conv);
  legacy_epilogue(planar);
  std::vector<Candidate> candidates;
  for (const LegacyAlgorithm& algorithm : kAlgorithms) {
    if (algorithm.computed != conv.computed()) continue;
    for (const auto& [math, math_name] : kMathTypes) {
      candidates.push_back(conv_candidate(context, planar, algorithm, math, math_name, false));
      if (may_reorder(planar))
        candidates.push_back(conv_candidate(context, planar, algorithm, math, math_name, true));
    }
  }
  return candidates;
}

}  // namespace dnnbench::cuda
