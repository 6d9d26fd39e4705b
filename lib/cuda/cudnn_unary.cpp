// Pooling, LRN, softmax, activation and tensor transform on cuDNN's legacy API.
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_legacy.h"

namespace dnnbench::cuda {
namespace {

// What a call takes. In the backward pass, y is what the forward call has left.
struct Arguments {
  cudnnHandle_t handle;
  Scalars scalars;
  cudnnTensorDescriptor_t x_like;
  cudnnTensorDescriptor_t y_like;
  void* x;
  void* y;
  void* dy;
  void* dx;
};

using Call = std::function<cudnnStatus_t(const Arguments&)>;

// `backward` is called only if the problem has a dx.
Candidate unary_candidate(std::string name, const CudnnContext& context, const Operator& op,
                          const Call& forward, const Call& backward) {
  const std::vector<TensorSpec> specs = op.tensors();
  const bool is_backward = specs.size() > kDx;
  const auto runner = [&context, is_backward, scalars = Scalars(op.types.input),
                       x = planar_descriptor(specs[kX]),
                       y = planar_descriptor(specs[kY])](const Call& call) {
    return make_runner(Calls{[=, &context](const Bindings& bindings) {
      const std::vector<void*>& at = bindings.tensors;
      check_setup(call({context.handle, scalars, x.get(), y.get(), at[kX], at.back(), at[kDy],
                        is_backward ? at[kDx] : nullptr}));
    }});
  };
  return legacy_candidate(std::move(name), [=, &context] {
    return is_backward ? with_own_tensors(runner(backward), context.device, {specs[kY].bytes()},
                                          runner(forward))
                       : runner(forward);
  });
}

Candidate pool_candidate(std::string name, const CudnnContext& context, const Pool& op,
                         cudnnPoolingMode_t mode) {
  Window window = op;
  window.rank = std::max<std::size_t>(op.rank, 2);
  const auto pooling = create(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  check_setup(cudnnSetPoolingNdDescriptor(
      pooling.get(), mode, op.propagates_nan ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN,
      static_cast<int>(window.rank), to_ints(window.each(&ConvAxis::taps)).data(),
      to_ints(window.each(&ConvAxis::pad_begin)).data(),
      to_ints(window.each(&ConvAxis::stride)).data()));
  Candidate candidate = unary_candidate(
      std::move(name), context, op,
      [=](const Arguments& a) {
        return cudnnPoolingForward(a.handle, pooling.get(), a.scalars.one, a.x_like, a.x,
                                   a.scalars.zero, a.y_like, a.y);
      },
      [=](const Arguments& a) {
        return cudnnPoolingBackward(a.handle, pooling.get(), a.scalars.one, a.y_like, a.y, a.y_like,
                                    a.dy, a.x_like, a.x, a.scalars.zero, a.x_like, a.dx);
      });
  candidate.deterministic = mode != CUDNN_POOLING_MAX || !op.backward;
  return candidate;
}

Candidate softmax_candidate(std::string name, const CudnnContext& context, const Softmax& op,
                            cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode) {
  Candidate candidate = unary_candidate(
      std::move(name), context, op,
      [=](const Arguments& a) {
        return cudnnSoftmaxForward(a.handle, algorithm, mode, a.scalars.one, a.x_like, a.x,
                                   a.scalars.zero, a.y_like, a.y);
      },
      [=](const Arguments& a) {
        return cudnnSoftmaxBackward(a.handle, algorithm, mode, a.scalars.one, a.y_like, a.y,
                                    a.y_like, a.dy, a.scalars.zero, a.x_like, a.dx);
      });
  candidate.arithmetic.narrow_range = algorithm == CUDNN_SOFTMAX_FAST;  // It subtracts no maximum.
  return candidate;
}

}  // namespace

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Pool& op) {
  require_symmetric_padding(op);
  if (op.mode == PoolMode::max)
    return {pool_candidate("max", context, op, CUDNN_POOLING_MAX),
            pool_candidate("max_deterministic", context, op, CUDNN_POOLING_MAX_DETERMINISTIC)};
  return {pool_candidate("average", context, op,
                         op.mode == PoolMode::average
                             ? CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING
                             : CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING)};
}

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Lrn& op) {
  if (op.wrap || op.segment > 0) throw Unsupported("cuDNN's LRN has neither wrap nor segment");
  if (op.size > CUDNN_LRN_MAX_N)
    throw Unsupported("cuDNN's LRN has a size of at most {}", CUDNN_LRN_MAX_N);
  const auto lrn = create(cudnnCreateLRNDescriptor, cudnnDestroyLRNDescriptor);
  check_setup(
      cudnnSetLRNDescriptor(lrn.get(), static_cast<unsigned>(op.size), op.alpha, op.beta, op.k));
  constexpr auto kMode = CUDNN_LRN_CROSS_CHANNEL_DIM1;
  return {unary_candidate(
      "cross_channel", context, op,
      [=](const Arguments& a) {
        return cudnnLRNCrossChannelForward(a.handle, lrn.get(), kMode, a.scalars.one, a.x_like, a.x,
                                           a.scalars.zero, a.y_like, a.y);
      },
      [=](const Arguments& a) {
        return cudnnLRNCrossChannelBackward(a.handle, lrn.get(), kMode, a.scalars.one, a.y_like,
                                            a.y, a.y_like, a.dy, a.x_like, a.x, a.scalars.zero,
                                            a.x_like, a.dx);
      })};
}

// With one cell per image, both modes compute the same function with different kernels.
std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Softmax& op) {
  std::vector<Candidate> candidates;
  for (const auto& [algorithm, name] : {std::pair{CUDNN_SOFTMAX_ACCURATE, "accurate"},
                                        {CUDNN_SOFTMAX_FAST, "fast"},
                                        {CUDNN_SOFTMAX_LOG, "log"}}) {
    if (op.log != (algorithm == CUDNN_SOFTMAX_LOG)) continue;
    for (const auto& [mode, suffix] : {std::pair{CUDNN_SOFTMAX_MODE_INSTANCE, "instance"},
                                       {CUDNN_SOFTMAX_MODE_CHANNEL, "channel"}})
      candidates.push_back(
          softmax_candidate(fmt::format("{}:{}", name, suffix), context, op, algorithm, mode));
  }
  return candidates;
}

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Activation& op) {
  const auto function = activation_descriptor(op.function);
  Candidate candidate = unary_candidate(
      "activation", context, op,
      [=](const Arguments& a) {
        return cudnnActivationForward(a.handle, function.get(), a.scalars.one, a.x_like, a.x,
                                      a.scalars.zero, a.y_like, a.y);
      },
      [=](const Arguments& a) {
        return cudnnActivationBackward(a.handle, function.get(), a.scalars.one, a.y_like, a.y,
                                       a.y_like, a.dy, a.x_like, a.x, a.scalars.zero, a.x_like,
                                       a.dx);
      });
  candidate.arithmetic.short_functions =
      op.function.is_transcendental() && allows_short_functions(op.types);
  return {candidate};
}

std::vector<Candidate> legacy_candidates(const CudnnContext& context, const Conversion& op) {
  if (op.types.input != op.types.output &&
      (op.types.input == DataType::f64 || op.types.output == DataType::f64))
    throw Unsupported("the legacy API has no scale that suits both f64 and another type");
  const auto transform = [scale = op.scale, type = op.types.input](const Arguments& a) {
    const auto single = static_cast<float>(scale);
    return cudnnTransformTensor(a.handle,
                                type == DataType::f64 ? static_cast<const void*>(&scale) : &single,
                                a.x_like, a.x, a.scalars.zero, a.y_like, a.y);
  };
  return {unary_candidate("transform", context, op, transform, nullptr)};
}

}  // namespace dnnbench::cuda
