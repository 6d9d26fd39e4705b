#include "cuda/cublas_gemm.h"

#include <algorithm>

#include "ops/conv_gemm.h"
#include "ops/dispatch.h"
#include "ops/matmul.h"

namespace dnnbench::cuda {
namespace {

// NVIDIA's recommendation for Hopper, and more than other devices want.
constexpr std::int64_t kUsefulWorkspace = 32 << 20;

GemmView view_of(const Matmul& matmul) { return matmul.as_gemm(); }

GemmView view_of(const Conv& conv) {
  const std::vector<TensorSpec> specs = conv.tensors();
  const std::optional<GemmView> view = as_gemm(conv, layouts_of(specs));
  if (!view)
    throw Unsupported("{}",
                      has_gemm_shape(conv) ? "it is not one GEMM in this layout" : kNotGemmShape);
  const Layout& output = specs[conv.computed()].layout;
  if (conv.post.has(PostKind::bias) &&
      (view->m != output.shape[1] || (view->m > 1 && output.strides[1] != 1)))
    throw Unsupported("cuBLASLt adds a bias only to an ungrouped, channels-last output");
  return *view;
}

void require_epilogue(const AffinePost& post, const Precision& precision) {
  if (const auto& step = post.activation;
      step && step->kind != PostKind::relu && step->kind != PostKind::gelu_tanh)
    throw Unsupported("cuBLASLt cannot fuse {}; it has relu and gelu-tanh", step->name());
  if ((post.amax || post.out_scale != 1) && !is_fp8(precision.output))
    throw Unsupported(
        "cuBLASLt fuses amax, or a scale after the bias or activation, only for an fp8 output");
  if (precision.input == DataType::i8 && precision.output == DataType::f32)
    throw Unsupported("cuBLAS has no i32 sums with an f32 output");
  if (precision.output == DataType::i32 &&
      (post.alpha != 1 || (post.add && post.add->a != 1) || post.bias || post.activation))
    throw Unsupported("cuBLAS fuses only a plain add for an i32 output");
}

class GemmRunner final : public Runner {
 public:
  GemmRunner(cublasHandle_t handle, const Gemm& gemm) : handle_(handle), gemm_(gemm) {}

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(gemm_.workspace_bytes);
  }

  void launch(const Bindings& bindings) override {
    const GemmView& view = gemm_.view;
    const cudaDataType_t in = cuda_type(gemm_.precision.input);
    const auto size = [](std::int64_t value) { return static_cast<int>(value); };
    check(cublasSetWorkspace(handle_, bindings.workspace, gemm_.workspace_bytes));
    gemm_.with_scalars([&](const void* alpha, const void* beta) {
      return cublasGemmStridedBatchedEx(
          handle_, operation(view.a), operation(view.b), size(view.m), size(view.n), size(view.k),
          alpha, bindings.tensors[view.a.tensor], in, size(view.a.leading), view.a.batch_stride,
          bindings.tensors[view.b.tensor], in, size(view.b.leading), view.b.batch_stride, beta,
          bindings.tensors[view.c.tensor], cuda_type(gemm_.precision.output), size(view.c.leading),
          view.c.batch_stride, size(view.batch), gemm_.compute_type(), CUBLAS_GEMM_DEFAULT);
    });
  }

 private:
  cublasHandle_t handle_;
  Gemm gemm_;
};

}  // namespace

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const char* const text = cublasGetStatusName(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
    throw Unsupported("{}", text);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory("{}", text);
  throw Error("{}", text);
}

cudaDataType_t cuda_type(DataType type) {
  constexpr std::array kTypes{CUDA_R_64F,     CUDA_R_32F,     CUDA_R_16F, CUDA_R_16BF,
                              CUDA_R_8F_E4M3, CUDA_R_8F_E5M2, CUDA_R_8I,  CUDA_R_32I};
  return kTypes.at(static_cast<std::size_t>(type));
}

Gemm Gemm::of(const Operator& op, std::int64_t workspace_limit) {
  return as_one_of<Conv, Matmul>(op, [&](const auto& product) {
    const Gemm gemm{view_of(product), op.types, AffinePost::of(product.post, "cuBLASLt"),
                    static_cast<std::size_t>(std::min(kUsefulWorkspace, workspace_limit))};
    require_epilogue(gemm.post, op.types);
    return gemm;
  });
}

DataType Gemm::scalar_type() const {
  // cuBLAS sums in 16 bits only in f16, and only for an f16 output.
  const bool widens = size_of(precision.accumulator) == 2 &&
                      (precision.accumulator != DataType::f16 || precision.output != DataType::f16);
  return widens || precision.output == DataType::i8 ? DataType::f32 : precision.accumulator;
}

cublasComputeType_t Gemm::compute_type() const {
  if (precision.input == DataType::i8) return CUBLAS_COMPUTE_32I;
  if (scalar_type() == DataType::f64) return CUBLAS_COMPUTE_64F;
  if (scalar_type() == DataType::f16) return CUBLAS_COMPUTE_16F;
  return precision.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

Arithmetic Gemm::arithmetic(bool tensor_cores) const {
  Arithmetic result;
  result.tensor_cores = is_fp8(precision.input) ||
                        (tensor_cores && (precision.tf32 || size_of(precision.input) <= 2));
  if (result.tensor_cores && precision.tf32) result.operands = Operands::tf32;
  result.narrow_accumulator = scalar_type() == DataType::f16;
  result.fast_accumulation = precision.fast;
  result.short_functions =
      post.activation && post.activation->is_transcendental() && allows_short_functions(precision);
  return result;
}

Candidate gemm_candidate(const CublasContext& context, const Gemm& gemm) {
  const AffinePost& post = gemm.post;
  if (post.add || post.bias || post.activation || post.amax)
    return unsupported_candidate("gemm", "it fuses only a scale");
  if (size_of(gemm.precision.output) == 1 || is_fp8(gemm.precision.input))
    return unsupported_candidate("gemm", "only cuBLASLt has these types");
  // It has no query, and a default that declines at launch counts as an error.
  const GemmView& view = gemm.view;
  if (gemm.precision.input == DataType::i8 &&
      (!view.a.transposed || view.b.transposed ||
       (view.a.leading | view.b.leading | view.m | view.k) % 4 != 0))
    return unsupported_candidate(
        "gemm", "for i8 it needs both factors stored along k, and sizes in multiples of 4");
  // cuBLAS promises equal bits on one stream, one device and one version.
  return {.name = "gemm",
          .arithmetic = gemm.arithmetic(true),
          .deterministic = true,
          .recommended = true,
          .alignment = kCublasAlignment,
          .build = [handle = context.handle, gemm] {
            return std::make_unique<GemmRunner>(handle, gemm);
          }};
}

}  // namespace dnnbench::cuda
