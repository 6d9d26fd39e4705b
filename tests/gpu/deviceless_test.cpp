// What can be asked of CUDA's headers and libraries without a GPU.
#include <cuda_fp8.h>
#include <gmock/gmock.h>

#include "backend/catalog.h"
#include "core/parallel.h"
#include "cuda/cublas_lt.h"
#include "cuda/cudnn_families.h"
#include "cuda/cudnn_legacy.h"
#include "ops/problem.h"

namespace dnnbench::cuda {
namespace {

template <class T>
void expect_same_as_cuda(__nv_fp8_interpretation_t kind) {
  for (int code = 0; code < 256; ++code) {
    const float theirs =
        widen(Half{__nv_cvt_fp8_to_halfraw(static_cast<std::uint8_t>(code), kind).x});
    EXPECT_THAT(widen(static_cast<T>(code)), testing::NanSensitiveFloatNear(theirs, 0)) << code;
  }
  // Rounding looks at the top 16 bits of a float, and at whether any bit below them is set. With
  // DNNBENCH_EXHAUSTIVE set, this takes every float instead.
  const bool all = std::getenv("DNNBENCH_EXHAUSTIVE") != nullptr;
  std::atomic<std::int64_t> differences = 0;
  parallel_tasks(1 << 16, [&](std::int64_t high, int) {
    for (std::uint32_t low = 0; low < 1 << 16;
         low = all || low < 2 || low > 0xfffd ? low + 1 : std::min(low + 0x555, 0xfffeU)) {
      const auto value = bits_as<float>(static_cast<std::uint32_t>(high) << 16 | low);
      if (static_cast<int>(narrow<T>(value)) != __nv_cvt_float_to_fp8(value, __NV_SATFINITE, kind))
        ++differences;
    }
  });
  EXPECT_EQ(differences, 0);
}

TEST(Deviceless, Fp8ConversionsEqualCudas) {
  expect_same_as_cuda<Fp8E4>(__NV_E4M3);
  expect_same_as_cuda<Fp8E5>(__NV_E5M2);
}

Gemm gemm_of(const std::string& line) { return Gemm::of(*parse_problem(line).op, 0); }

TEST(Deviceless, CublasLtGetsTheEpilogueAndTheTransposedProduct) {
  const Gemm gemm = gemm_of(
      "matmul m4n8k16,f8e4m3,tb,ldd=32,acc=fast,post=add:3+scale:0.5+bias+gelu-tanh+amax+scale:2");
  EXPECT_EQ(std::tuple(gemm.post.alpha, gemm.post.add.value_or(PostStep{}).a, gemm.post.out_scale),
            std::tuple(0.5, 1.5, 2.0));
  EXPECT_TRUE(gemm.view.a.transposed && !gemm.view.b.transposed);  // The only order for fp8.
  LtDescriptors descriptors(gemm);
  std::int32_t epilogue = 0;
  check(cublasLtMatmulDescGetAttribute(&descriptors.matmul, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                       &epilogue, sizeof epilogue, nullptr));
  EXPECT_EQ(epilogue, CUBLASLT_EPILOGUE_GELU_BIAS);
  for (const auto& [name, expected] : {std::pair{CUBLASLT_MATRIX_LAYOUT_ROWS, 8},
                                       {CUBLASLT_MATRIX_LAYOUT_COLS, 4},
                                       {CUBLASLT_MATRIX_LAYOUT_LD, 32}}) {
    std::int64_t value = 0;
    check(cublasLtMatrixLayoutGetAttribute(&descriptors.d, name, &value, sizeof value, nullptr));
    EXPECT_EQ(value, expected);
  }
}

TEST(Deviceless, CublasSaysWhichStepItCannotFuse) {
  for (const auto& [line, reason] : {std::pair{"matmul m4n4k4,post=gelu", "cannot fuse gelu"},
                                     {"matmul m4n4k4,post=relu+bias", "cannot fuse bias"},
                                     {"matmul m4n4k4,post=amax", "only for an fp8 output"},
                                     {"conv c4h4r1,post=bias", "channels-last"}}) {
    EXPECT_THAT([text = line] { gemm_of(text); },
                testing::ThrowsMessage<Unsupported>(testing::HasSubstr(reason)));
  }
  EXPECT_NO_THROW(gemm_of("conv n2c4h4k8r1,nhwc,post=bias+relu"));
}

TEST(Deviceless, TheLegacyApiAcceptsEachInt8Layout) {
  for (const char* layout : {"nhwc", "nchw4", "nchw32"}) {
    const std::vector<TensorSpec> specs =
        parse_problem("conv c32h8,i8", {.layout = layout}).op->tensors();
    std::size_t bytes = 0;
    check(cudnnGetTensorSizeInBytes(tensor_descriptor(specs[kImage]).get(), &bytes));
    EXPECT_EQ(bytes, specs[kImage].bytes()) << layout;
    check(cudnnGetFilterSizeInBytes(filter_descriptor(specs[kFilter]).get(), &bytes));
    EXPECT_EQ(bytes, specs[kFilter].bytes()) << layout;
  }
}

TEST(Deviceless, APlanSurvivesItsSerialisedForm) {
  CudnnContext context;
  context.target = Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                       .set_text(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, load_target("h100"))
                       .finalize();
  const OperatorPtr op = parse_problem("conv n8c64h28p1,f16,nhwc,post=bias+relu").op;
  const EngineGraph graph = graphs(context, dynamic_cast<const Conv&>(*op)).front();
  const Candidate first = engine_candidates(context, graph).front();
  const std::string text = first.build()->serialize();
  ASSERT_THAT(text, testing::HasSubstr("cudnnVersion"));
  const std::optional<Candidate> named = find_in(engine_spaces(context, graph), first.name);
  ASSERT_TRUE(named.has_value()) << first.name;
  EXPECT_EQ(named.value_or(first).restore(text)->serialize(), text);
}

}  // namespace
}  // namespace dnnbench::cuda
