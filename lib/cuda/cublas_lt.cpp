#include "cuda/cublas_lt.h"

#include <algorithm>
#include <numeric>

namespace dnnbench::cuda {
namespace {

constexpr int kMostProposals = 16;
constexpr int kMostIds = 256;

struct Setting {
  cublasLtMatmulAlgoConfigAttributes_t attribute;
  const char* label;
  std::size_t bytes = 4;
};

// With the id, these are all that there is to a configuration.
enum KnobIndex : std::uint8_t {
  kTile,
  kStages,
  kSplit,
  kReduction,
  kSwizzle,
  kOption,
  kInner,
  kCluster
};
constexpr std::array kSettings{Setting{CUBLASLT_ALGO_CONFIG_TILE_ID, "tile"},
                               Setting{CUBLASLT_ALGO_CONFIG_STAGES_ID, "stages"},
                               Setting{CUBLASLT_ALGO_CONFIG_SPLITK_NUM, "split"},
                               Setting{CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, "red"},
                               Setting{CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, "swz"},
                               Setting{CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, "opt"},
                               Setting{CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, "inner", 2},
                               Setting{CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, "cluster", 2}};

// While work is being described, cuBLASLt also declines with "invalid value".
void check_setup(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_INVALID_VALUE) throw Unsupported("{}", cublasGetStatusName(status));
  check(status);
}

// CUDA hosts are little-endian, so a short setting is the start of a long one.
std::int64_t read(const cublasLtMatmulAlgo_t& algorithm, const Setting& setting) {
  std::int32_t value = 0;
  check(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, setting.attribute, &value, setting.bytes,
                                             nullptr));
  return value;
}

std::int64_t id_of(const cublasLtMatmulAlgo_t& algorithm) {
  return read(algorithm, {CUBLASLT_ALGO_CONFIG_ID, "lt"});
}

// A list of 32-bit values; {0} if it is empty, which is the value for "undefined".
Dims capability(const cublasLtMatmulAlgo_t& algorithm, cublasLtMatmulAlgoCapAttributes_t name) {
  std::size_t bytes = sizeof(std::int32_t);
  if (name == CUBLASLT_ALGO_CAP_TILE_IDS || name == CUBLASLT_ALGO_CAP_STAGES_IDS)
    check(cublasLtMatmulAlgoCapGetAttribute(&algorithm, name, nullptr, 0, &bytes));
  std::vector<std::int32_t> values(std::max<std::size_t>(bytes / sizeof(std::int32_t), 1));
  if (bytes > 0)
    check(cublasLtMatmulAlgoCapGetAttribute(&algorithm, name, values.data(), bytes, &bytes));
  return {values.begin(), values.end()};
}

Dims up_to(std::int64_t last) {
  Dims values(static_cast<std::size_t>(last + 1));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

cublasLtEpilogue_t epilogue_of(const AffinePost& post) {
  if (!post.activation) return post.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  if (post.activation->kind == PostKind::relu)
    return post.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return post.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
}

class LtRunner final : public Runner {
 public:
  LtRunner(const CublasContext& context, const Gemm& gemm,
           const cublasLtMatmulHeuristicResult_t& choice)
      : context_(context), gemm_(gemm), descriptors_(gemm), choice_(choice) {}

  std::int64_t workspace_bytes() const override {
    return static_cast<std::int64_t>(choice_.workspaceSize);
  }

  void prepare(const Bindings& bindings) override {
    const AffinePost& post = gemm_.post;
    if (post.bias)
      descriptors_.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bindings.tensors[post.bias->tensor]);
    if (post.amax)
      descriptors_.set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, bindings.tensors[post.amax->tensor]);
    if (post.out_scale == 1 || out_scale_) return;
    out_scale_ = device_scalar(*context_.device, DataType::f32, post.out_scale);
    descriptors_.set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, out_scale_.get());
  }

  void reset(const Bindings& bindings) override {
    if (const auto& amax = gemm_.post.amax)
      context_.device->paint(
          {static_cast<std::byte*>(bindings.tensors[amax->tensor]), sizeof(float)}, 0);
  }

  void launch(const Bindings& bindings) override {
    void* const d = bindings.tensors[gemm_.view.c.tensor];
    // With beta 0 it is not read, but may be d only if it has d's type.
    void* c = descriptors_.c_type == gemm_.precision.output ? d : nullptr;
    if (const auto& add = gemm_.post.add) c = bindings.tensors[add->tensor];
    gemm_.with_scalars([&](const void* alpha, const void* beta) {
      return cublasLtMatmul(context_.lt, &descriptors_.matmul, alpha,
                            bindings.tensors[gemm_.view.a.tensor], &descriptors_.a,
                            bindings.tensors[gemm_.view.b.tensor], &descriptors_.b, beta, c,
                            &descriptors_.c, d, &descriptors_.d, &choice_.algo, bindings.workspace,
                            choice_.workspaceSize, context_.stream);
    });
  }

 private:
  CublasContext context_;
  Gemm gemm_;
  LtDescriptors descriptors_;
  cublasLtMatmulHeuristicResult_t choice_;
  Memory out_scale_;
};

Candidate to_candidate(const CublasContext& context, const Gemm& gemm,
                       const cublasLtMatmulHeuristicResult_t& choice) {
  const cublasLtMatmulAlgo_t& algorithm = choice.algo;
  Candidate candidate{.name = fmt::format("lt{}", id_of(algorithm)),
                      .deterministic = true,
                      .alignment = kCublasAlignment};
  for (const Setting& setting : kSettings)
    candidate.name += fmt::format("_{}{}", setting.label, read(algorithm, setting));
  std::uint64_t flags = 0;
  check(cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS,
                                          &flags, sizeof flags, nullptr));
  candidate.arithmetic =
      gemm.arithmetic((flags & CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK) != 0);
  const std::int64_t splits = read(algorithm, kSettings[kSplit]);
  const std::int64_t reduction = read(algorithm, kSettings[kReduction]);
  const bool in_output_type = reduction == CUBLASLT_REDUCTION_SCHEME_INPLACE ||
                              reduction == CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE;
  if (in_output_type && size_of(gemm.precision.output) <= 2)
    candidate.arithmetic.narrow_partial_sums =
        splits > 1 ? static_cast<int>(splits) : kUnknownPartialSums;
  candidate.build = [context, gemm, choice] {
    return std::make_unique<LtRunner>(context, gemm, choice);
  };
  return candidate;
}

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
    check(cublasLtMatmulPreferenceSetAttribute(&preference, name, &kCublasAlignment,
                                               sizeof kCublasAlignment));
  }
  std::vector<cublasLtMatmulHeuristicResult_t> results(kMostProposals);
  int count = 0;
  check_setup(cublasLtMatmulAlgoGetHeuristic(context.lt, &descriptors.matmul, &descriptors.a,
                                             &descriptors.b, &descriptors.c, &descriptors.d,
                                             &preference, kMostProposals, results.data(), &count));
  results.resize(static_cast<std::size_t>(count));
  return results;
}

Candidate configure(const CublasContext& context, const Gemm& gemm, cublasLtMatmulAlgo_t algorithm,
                    const Choice& choice) {
  for (std::size_t i = 0; i < kSettings.size(); ++i) {
    if (const auto& value = choice[i])
      check_setup(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, kSettings[i].attribute, &*value,
                                                       kSettings[i].bytes));
  }
  // Nothing would add the parts.
  if (read(algorithm, kSettings[kSplit]) > 1 && read(algorithm, kSettings[kReduction]) == 0)
    throw Unsupported("a split needs a reduction scheme");
  LtDescriptors descriptors(gemm);
  cublasLtMatmulHeuristicResult_t result{};
  check_setup(cublasLtMatmulAlgoCheck(context.lt, &descriptors.matmul, &descriptors.a,
                                      &descriptors.b, &descriptors.c, &descriptors.d, &algorithm,
                                      &result));
  result.algo = algorithm;  // The check does not fill it in.
  return to_candidate(context, gemm, result);
}

Space space_of(const CublasContext& context, const Gemm& gemm,
               const cublasLtMatmulAlgo_t& algorithm) {
  std::array<Dims, kSettings.size()> values;
  values[kTile] = capability(algorithm, CUBLASLT_ALGO_CAP_TILE_IDS);
  values[kStages] = capability(algorithm, CUBLASLT_ALGO_CAP_STAGES_IDS);
  values[kSplit] = capability(algorithm, CUBLASLT_ALGO_CAP_SPLITK_SUPPORT)[0] != 0
                       ? Dims{1, 2, 3, 4, 6, 8, 12, 16, 32}
                       : Dims{1};
  values[kReduction] = {0, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
                        CUBLASLT_REDUCTION_SCHEME_INPLACE, CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE};
  std::erase_if(values[kReduction],
                [mask = capability(algorithm, CUBLASLT_ALGO_CAP_REDUCTION_SCHEME_MASK)[0]](
                    std::int64_t scheme) { return (scheme & mask) != scheme; });
  values[kSwizzle] = up_to(capability(algorithm, CUBLASLT_ALGO_CAP_CTA_SWIZZLING_SUPPORT)[0]);
  values[kOption] = up_to(capability(algorithm, CUBLASLT_ALGO_CAP_CUSTOM_OPTION_MAX)[0]);
  values[kInner] = up_to(CUBLASLT_MATMUL_INNER_SHAPE_END - 1);
  values[kCluster] = up_to(CUBLASLT_CLUSTER_SHAPE_END - 1);
  Space space{fmt::format("lt{}", id_of(algorithm))};
  for (std::size_t i = 0; i < kSettings.size(); ++i)
    space.knobs.push_back({kSettings[i].label, values[i]});
  space.configure = [context, gemm, algorithm](const Choice& choice) {
    return configure(context, gemm, algorithm, choice);
  };
  return space;
}

// The first tile, stage count and cluster shape with which it can run the problem.
Candidate first_valid(const Space& space) {
  Choice choice(kSettings.size());
  for (const std::int64_t cluster : {CUBLASLT_CLUSTER_SHAPE_AUTO, CUBLASLT_CLUSTER_SHAPE_1x1x1}) {
    for (const std::int64_t tile : space.knobs[kTile].values) {
      for (const std::int64_t stages : space.knobs[kStages].values) {
        choice[kTile] = tile;
        choice[kStages] = stages;
        choice[kCluster] = cluster;
        try {
          return space.configure(choice);
        } catch (const Unsupported&) {
          continue;
        }
      }
    }
  }
  return unsupported_candidate(space.name, "none of its tiles and stages fits this problem");
}

}  // namespace

LtDescriptors::LtDescriptors(const Gemm& gemm)
    : c_type(is_fp8(gemm.precision.output) ? DataType::bf16 : gemm.precision.output) {
  const GemmView& view = gemm.view;
  check(cublasLtMatmulDescInit(&matmul, gemm.compute_type(), cuda_type(gemm.scalar_type())));
  set(CUBLASLT_MATMUL_DESC_TRANSA, operation(view.a));
  set(CUBLASLT_MATMUL_DESC_TRANSB, operation(view.b));
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(gemm.post));
  if (gemm.precision.fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  // Which algorithms fit depends on whether these are set and how they are aligned, but not on
  // more.
  constexpr std::uintptr_t kStandIn = kCublasAlignment;
  if (gemm.post.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, kStandIn);
  if (gemm.post.amax) set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, kStandIn);
  if (gemm.post.out_scale != 1) set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, kStandIn);
  const auto describe = [&](cublasLtMatrixLayout_t layout, const MatrixView& matrix, DataType type,
                            std::int64_t rows, std::int64_t columns) {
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
  describe(&c, view.c, c_type, view.m, view.n);
  describe(&d, view.c, gemm.precision.output, view.m, view.n);
}

std::vector<Space> lt_spaces(const CublasContext& context, const Gemm& gemm) {
  const auto with_types = [&](auto call, auto... rest) {
    const cudaDataType_t in = cuda_type(gemm.precision.input);
    check_setup(call(context.lt, gemm.compute_type(), cuda_type(gemm.scalar_type()), in, in,
                     cuda_type(LtDescriptors(gemm).c_type), cuda_type(gemm.precision.output),
                     rest...));
  };
  std::array<int, kMostIds> ids{};
  int count = 0;
  with_types(cublasLtMatmulAlgoGetIds, kMostIds, ids.data(), &count);
  std::vector<Space> spaces;
  for (const int id : std::span(ids).first(static_cast<std::size_t>(count))) {
    try {
      cublasLtMatmulAlgo_t algorithm{};
      with_types(cublasLtMatmulAlgoInit, id, &algorithm);
      spaces.push_back(space_of(context, gemm, algorithm));
    } catch (const Unsupported&) {
      continue;
    }
  }
  return spaces;
}

std::vector<Candidate> lt_candidates(const CublasContext& context, const Gemm& gemm) {
  std::vector<Candidate> candidates;
  const auto known = [&](const std::string& start) {
    return std::ranges::any_of(candidates, [&](const Candidate& one) {
      return (one.name + "_").starts_with(start + "_");
    });
  };
  try {
    for (const auto& choice : proposals(context, gemm)) {
      Candidate candidate = to_candidate(context, gemm, choice);
      candidate.recommended = true;
      candidate.notes = {"heuristic"};
      if (!known(candidate.name)) candidates.push_back(std::move(candidate));
    }
    for (const Space& space : lt_spaces(context, gemm)) {
      if (!known(space.name)) candidates.push_back(first_valid(space));
    }
  } catch (const Error&) {
    candidates.emplace_back().name = "lt";
    candidates.back().fail_with_current_exception();
  }
  return candidates;
}

}  // namespace dnnbench::cuda
