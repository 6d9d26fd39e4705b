#include "cuda/cublas_gemm.h"

#include <algorithm>
#include <array>

namespace dnnbench::cuda {
namespace {

// NVIDIA's recommendation for Hopper, and more than other devices want.
constexpr std::int64_t kUsefulWorkspace = 32 << 20;
constexpr std::uint32_t kAlignment = 16;
constexpr int kMostProposals = 16;

cudaDataType_t cuda_type(DataType type) {
  constexpr std::array kTypes{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
  return kTypes.at(static_cast<std::size_t>(type));
}

cublasOperation_t operation(const MatrixView& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// A GEMM with the types and the scalars that both APIs take.
struct Gemm {
  GemmView view;
  Precision precision;
  std::size_t workspace_bytes;  // The most that it may use.

  DataType scalar_type() const {
    return precision.accumulator == DataType::bf16 ? DataType::f32 : precision.accumulator;
  }

  cublasComputeType_t compute_type() const {
    if (scalar_type() == DataType::f64) return CUBLAS_COMPUTE_64F;
    if (scalar_type() == DataType::f16) return CUBLAS_COMPUTE_16F;
    return precision.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  }

  // Calls `call` with pointers to one and to zero.
  template <class Call>
  void with_scalars(Call call) const {
    with_type(scalar_type(), [&]<class T>(T zero) {
      const T one = narrow<T>(1.0F);
      check(call(&one, &zero));
    });
  }

  Arithmetic arithmetic(bool tensor_cores) const {
    Arithmetic result;
    result.tensor_cores = tensor_cores && (precision.tf32 || size_of(precision.input) == 2);
    if (result.tensor_cores && precision.tf32) result.operands = Operands::tf32;
    result.narrow_accumulator = scalar_type() == DataType::f16;
    return result;
  }
};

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
    gemm_.with_scalars([&](const void* one, const void* zero) {
      return cublasGemmStridedBatchedEx(
          handle_, operation(view.a), operation(view.b), size(view.m), size(view.n), size(view.k),
          one, bindings.tensors[view.a.tensor], in, size(view.a.leading), view.a.batch_stride,
          bindings.tensors[view.b.tensor], in, size(view.b.leading), view.b.batch_stride, zero,
          bindings.tensors[view.c.tensor], cuda_type(gemm_.precision.output), size(view.c.leading),
          view.c.batch_stride, size(view.batch), gemm_.compute_type(), CUBLAS_GEMM_DEFAULT);
    });
  }

 private:
  cublasHandle_t handle_;
  Gemm gemm_;
};

struct LtDescriptors {
  explicit LtDescriptors(const Gemm& gemm) {
    const GemmView& view = gemm.view;
    check(cublasLtMatmulDescInit(&matmul, gemm.compute_type(), cuda_type(gemm.scalar_type())));
    for (const auto& [name, value] : {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, operation(view.a)},
                                      std::pair{CUBLASLT_MATMUL_DESC_TRANSB, operation(view.b)}}) {
      check(cublasLtMatmulDescSetAttribute(&matmul, name, &value, sizeof value));
    }
    const auto describe = [&](cublasLtMatrixLayout_t layout, const MatrixView& matrix,
                              DataType type, std::int64_t rows, std::int64_t columns) {
      if (matrix.transposed) std::swap(rows, columns);
      const auto batch = static_cast<std::int32_t>(view.batch);
      check(cublasLtMatrixLayoutInit(layout, cuda_type(type), static_cast<std::uint64_t>(rows),
                                     static_cast<std::uint64_t>(columns), matrix.leading));
      check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                             sizeof batch));
      check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &matrix.batch_stride, sizeof matrix.batch_stride));
    };
    describe(&a, view.a, gemm.precision.input, view.m, view.k);
    describe(&b, view.b, gemm.precision.input, view.k, view.n);
    describe(&c, view.c, gemm.precision.output, view.m, view.n);
  }

  cublasLtMatmulDescOpaque_t matmul{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t c{};
};

class LtRunner final : public Runner {
 public:
  LtRunner(const CublasContext& context, const Gemm& gemm,
           const cublasLtMatmulHeuristicResult_t& choice)
      : context_(context), gemm_(gemm), descriptors_(gemm), choice_(choice) {}

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(choice_.workspaceSize);
  }

  void launch(const Bindings& bindings) override {
    void* const c = bindings.tensors[gemm_.view.c.tensor];
    gemm_.with_scalars([&](const void* one, const void* zero) {
      return cublasLtMatmul(context_.lt, &descriptors_.matmul, one,
                            bindings.tensors[gemm_.view.a.tensor], &descriptors_.a,
                            bindings.tensors[gemm_.view.b.tensor], &descriptors_.b, zero, c,
                            &descriptors_.c, c, &descriptors_.c, &choice_.algo, bindings.workspace,
                            choice_.workspaceSize, context_.stream);
    });
  }

 private:
  CublasContext context_;
  Gemm gemm_;
  LtDescriptors descriptors_;
  cublasLtMatmulHeuristicResult_t choice_;
};

std::vector<cublasLtMatmulHeuristicResult_t> proposals(const CublasContext& context,
                                                       const Gemm& gemm) {
  LtDescriptors descriptors(gemm);
  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference));
  check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &gemm.workspace_bytes, sizeof gemm.workspace_bytes));
  for (const auto name :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    check(cublasLtMatmulPreferenceSetAttribute(&preference, name, &kAlignment, sizeof kAlignment));
  }
  std::vector<cublasLtMatmulHeuristicResult_t> results(kMostProposals);
  int count = 0;
  check(cublasLtMatmulAlgoGetHeuristic(context.lt, &descriptors.matmul, &descriptors.a,
                                       &descriptors.b, &descriptors.c, &descriptors.c, &preference,
                                       kMostProposals, results.data(), &count));
  results.resize(static_cast<std::size_t>(count));
  return results;
}

template <class T>
T setting(const cublasLtMatmulAlgo_t& algorithm, cublasLtMatmulAlgoConfigAttributes_t name) {
  T value{};
  check(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, name, &value, sizeof value, nullptr));
  return value;
}

Candidate lt_candidate(const CublasContext& context, const Gemm& gemm,
                       const cublasLtMatmulHeuristicResult_t& choice) {
  const cublasLtMatmulAlgo_t& algorithm = choice.algo;
  const auto word = [&](cublasLtMatmulAlgoConfigAttributes_t name) {
    return setting<std::int32_t>(algorithm, name);
  };
  const int splits = word(CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
  const int reduction = word(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME);
  Candidate candidate;
  candidate.name = fmt::format(
      "lt{}_tile{}_stages{}_split{}_red{}_swz{}_opt{}_inner{}_cluster{}",
      word(CUBLASLT_ALGO_CONFIG_ID), word(CUBLASLT_ALGO_CONFIG_TILE_ID),
      word(CUBLASLT_ALGO_CONFIG_STAGES_ID), splits, reduction,
      word(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING), word(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION),
      setting<std::uint16_t>(algorithm, CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID),
      setting<std::uint16_t>(algorithm, CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID));
  std::uint64_t flags = 0;
  check(cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS,
                                          &flags, sizeof flags, nullptr));
  candidate.arithmetic =
      gemm.arithmetic((flags & CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK) != 0);
  const bool in_output_type = reduction == CUBLASLT_REDUCTION_SCHEME_INPLACE ||
                              reduction == CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE;
  if (in_output_type && size_of(gemm.precision.output) == 2)
    candidate.arithmetic.narrow_partial_sums = splits > 1 ? splits : kUnknownPartialSums;
  candidate.build = [context, gemm, choice] {
    return std::make_unique<LtRunner>(context, gemm, choice);
  };
  return candidate;
}

}  // namespace

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const char* const text = cublasGetStatusName(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
    throw Unsupported("{}", text);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory("{}", text);
  throw Error("{}", text);
}

std::vector<Candidate> gemm_candidates(const CublasContext& context, const GemmView& view,
                                       const Precision& precision) {
  const Gemm gemm{view, precision,
                  static_cast<std::size_t>(std::min(kUsefulWorkspace, context.workspace_limit))};
  std::vector<Candidate> candidates(1);
  candidates.front().name = "gemm";
  candidates.front().arithmetic = gemm.arithmetic(true);
  candidates.front().build = [handle = context.handle, gemm] {
    return std::make_unique<GemmRunner>(handle, gemm);
  };
  try {
    for (const auto& choice : proposals(context, gemm)) {
      Candidate candidate = lt_candidate(context, gemm, choice);
      if (std::ranges::count(candidates, candidate.name, &Candidate::name) == 0)
        candidates.push_back(std::move(candidate));
    }
  } catch (const Error&) {
    candidates.emplace_back().name = "lt";
    candidates.back().fail_with_current_exception();
  }
  for (Candidate& candidate : candidates) {
    // cuBLAS promises equal bits on one stream, one device and one version.
    candidate.deterministic = candidate.recommended = true;
    candidate.alignment = kAlignment;
  }
  return candidates;
}

}  // namespace dnnbench::cuda
