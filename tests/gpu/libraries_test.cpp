// cuDNN and cuBLAS through the ordinary path.
#include <algorithm>

#include "core/files.h"
#include "gpu_test.h"
#include "import/import.h"
#include "run/session.h"

namespace dnnbench {
namespace {

using Libraries = GpuTest;

Settings gpu_settings(Mode mode) { return {.mode = mode, .backends = {"cudnn", "cublas"}}; }

// The faults of cuDNN 9.19 that docs/backends.md lists and that these problems reach.
bool is_known_cudnn_fault(const Problem& problem, const AlgorithmResult& algorithm) {
  const auto has = [&](std::string_view text) {
    return problem.op->spec().find(text) != std::string::npos;
  };
  const auto is_one_of = [&](const Strings& names) {
    return std::ranges::count(names, algorithm.id.substr(0, algorithm.id.find_first_of("_:"))) > 0;
  };
  if (algorithm.verdict.status == Status::imprecise) {
    return has(",bwd-") && algorithm.verdict.check.behaves_like == "16-bit partial sums" &&
           is_one_of({"cudnn/eng2", "cudnn/eng47", "cudnn/eng62", "cudnn/algo1"});
  }
  return has(",bwd-filter,pad=1:0") && is_one_of({"cudnn/eng1", "cudnn/eng20"});
}

// A spec without a family is a convolution.
void expect_all_pass(const Strings& specs, const Sweep& sweep,
                     const Settings& settings = gpu_settings(Mode::check)) {
  std::vector<ProblemLine> lines;
  for (const std::string& spec : specs)
    lines.push_back({spec.find(' ') == std::string::npos ? "conv " + spec : spec, spec});
  Session session(settings);
  for (const Problem& problem : resolve(lines, sweep).problems) {
    const ProblemResult result = session.run(problem);
    EXPECT_TRUE(has_answer(result, Mode::check)) << problem.op->spec() << ": " << result.error;
    for (const AlgorithmResult& algorithm : result.algorithms) {
      if (is_known_cudnn_fault(problem, algorithm)) continue;
      EXPECT_FALSE(is_finding(algorithm.verdict.status)) << algorithm.rerun << "\n"
                                                         << algorithm.verdict.reason;
    }
  }
}

TEST_F(Libraries, PassInEveryTypeLayoutAndPass) {
  expect_all_pass({"n4c32h14k48r3p1", "n4c64h7k32r1"},
                  {.dtypes = {"f64", "f32", "tf32", "f16", "bf16"},
                   .layouts = {"nchw", "nhwc"},
                   .passes = {"all"}});
}

TEST_F(Libraries, PassOnEveryKindOfGeometry) {
  expect_all_pass({"n2c16w50k8s5p2", "n2c8d6h7k16r3p1", "n2c16h12k32g4p1u2", "n2c16h12g16p1",
                   "n2c8h12k8,dilation=2,pad=1:0x2:3", "n2c8h9k8p1,flip",
                   "n2c16h6k8p1u2,transposed,output-pad=1", "n8c16h4k32r4"},
                  {.passes = {"all"}});
}

TEST_F(Libraries, PassOnMatmul) {
  expect_all_pass({"matmul m96n128k200", "matmul b3m40n64k72,ta,tb,lda=48,ldb=80,ldd=72"},
                  {.dtypes = {"f64", "f32", "tf32", "f16", "bf16"}});
}

TEST_F(Libraries, PassOnFusedSteps) {
  expect_all_pass(
      {"matmul m4n1k768,ldd=64,post=bias",
       "matmul m64n96k128,f16,post=scale:0.5+add:0.25+bias+gelu-tanh",
       "matmul m64n96k128,bf16,post=linear:2:1+relu6+mul+elu+swish+amax",
       "matmul m64n96k128,tf32,post=band-pass:2+leaky-relu+sigmoid+tanh+gelu",
       "n4c32h14k64p1,post=scale:0.5+add:0.25+bias+relu",
       "n4c32h14k64p1,f16,nhwc,post=scale:2+bias", "n4c32h14k64r1,bf16,nhwc,post=bias+relu"},
      {});
}

TEST_F(Libraries, PassIn8Bits) {
  expect_all_pass({"n4c64h14k64p1,i8", "n4c64h14k64p1,i8,post=scale:0.001+add:0.5+bias+relu",
                   "n4c64h14k64p1,i8,post=scale:0.001+bias"},
                  {.layouts = {"nhwc", "nchw4", "nchw32"}});
  expect_all_pass({"matmul m64n96k128,i8,tb,out=i32", "matmul m64n96k128,i8,tb,post=scale:0.001"},
                  {});
  expect_all_pass(
      {"matmul m64n96k4096,f8e4m3,tb,out=f32", "matmul m64n96k4096,f8e4m3,tb,out=bf16,acc=fast",
       "matmul m64n96k128,f8e4m3,tb,post=scale:0.01+bias+amax+scale:2",
       "n4c64h14k64p1,f8e5m2,nhwc,post=scale:0.01+amax+scale:2"},
      {});
}

TEST_F(Libraries, PassOnAttention) {
  expect_all_pass(
      {"attention b2h4g2q200d64,f16,causal,bshd", "attention b2h2q70k333d128,bf16,causal-end",
       "attention h1q704d64,bf16,bias", "attention b3h2q130d64,f16,lengths=ragged",
       "attention b2h2q128d64,bf16,dropout=0.1"},
      {.passes = {"all"}});
}

TEST_F(Libraries, PassOnBatchNorm) {
  expect_all_pass(
      {"batchnorm n8c32h14", "batchnorm n4c8d3h6", "batchnorm n4c8w50"},
      {.dtypes = {"f32", "f16", "bf16"}, .layouts = {"nchw", "nhwc"}, .passes = {"all"}});
  expect_all_pass({"batchnorm n8c8h5,per-activation", "batchnorm n8c32h14,f16,nhwc,post=relu",
                   "batchnorm n8c32h14,f16,nhwc,post=add+relu"},
                  {.passes = {"all"}});
}

TEST_F(Libraries, PassOnLayerAndRmsNorm) {
  expect_all_pass({"layernorm n64c1024", "layernorm n33c768,no-bias", "rmsnorm n64c1024",
                   "rmsnorm n33c4096,no-bias"},
                  {.dtypes = {"f32", "f16", "bf16"}, .passes = {"all"}});
}

TEST_F(Libraries, PassOnPooling) {
  expect_all_pass(
      {"pool n4c32h14r3p1u2,max", "pool n4c32h14r3p1u2,avg", "pool n4c32h14r3u2,avg-pad,pad=0:1",
       "pool n4c32h14r3u2,max,ceil", "pool n4c32w50s4,max,nan", "pool n2c32d6h8r2,avg"},
      {.dtypes = {"f32", "f16"}, .layouts = {"nchw", "nhwc"}, .passes = {"all"}});
}

TEST_F(Libraries, PassOnLrnSoftmaxAndActivation) {
  expect_all_pass(
      {"lrn n4c32h9", "lrn n2c16d3h5,size=4", "softmax n33c1000", "softmax n33c1000,log",
       "activation n4c32h9,post=relu6", "activation n4c32h9,post=elu:0.5",
       "activation n4c32h9,post=swish:1.702", "activation n4c32h9,nhwc,post=gelu"},
      {.dtypes = {"f32", "f16"}, .passes = {"all"}});
}

TEST_F(Libraries, PassOnRnns) {
  expect_all_pass(
      {"rnn t9n8i24h32l2", "rnn t9n8i24h32l2,gru,bidir,batch-major", "rnn t9n8h32,tanh,skip-input",
       "rnn t9n8h32,relu,lengths=ragged", "rnn t9n8h32l2,proj=16", "rnn t9n8h32l3,dropout=0.2"},
      {.dtypes = {"f64", "f32", "f16"}, .passes = {"all"}});
}

TEST_F(Libraries, PassOnCtcAndTransforms) {
  expect_all_pass(
      {"ctc t50n4c20l10", "ctc t50n6c20l10,lengths=ragged", "transform n4c32h9,to=nhwc,scale=0.5",
       "transform n4c32h9,i8,to=nchw4", "transform n4c32h9,f16,nhwc,out=f8e4m3"},
      {});
}

TEST_F(Libraries, PassTheSmokeSuite) {
  Strings lines;
  for (const ProblemLine& line : load_suite("smoke").lines) lines.push_back(line.text);
  expect_all_pass(lines, {});
}

TEST_F(Libraries, PassUnderGraphReplay) {
  Settings settings = gpu_settings(Mode::bench);
  settings.graph_launch = true;
  expect_all_pass(
      {"n4c32h14k64p1,f16,nhwc,post=bias+relu", "matmul m64n96k128,f16",
       "attention h2q128d64,f16,causal", "batchnorm n8c32h14,f16,nhwc", "rnn t9n8h32,bwd"},
      {}, settings);
}

TEST_F(Libraries, SearchAndReplayTheirWinner) {
  for (const char* line : {"conv n8c64h28p1,f16,nhwc", "matmul m512n512k512,f16",
                           "attention b2h4q256d64,f16,causal"}) {
    Settings settings = gpu_settings(Mode::bench);
    settings.search_seconds = 4;
    const ProblemResult searched = Session(settings).run(parse_problem(line), {.wants_plan = true});
    EXPECT_GT(searched.search.value_or(SearchRecord{}).timed, 0) << line;
    ASSERT_EQ(searched.plan.id, searched.best) << line;
    const ProblemResult replayed =
        Session(gpu_settings(Mode::bench)).run(parse_problem(line), {.plan = searched.plan});
    EXPECT_EQ(replayed.algorithms.size(), 1) << line;
    EXPECT_EQ(replayed.best, searched.best) << line;
  }
}

TEST_F(Libraries, AreTimedAndRanked) {
  for (const Cache cache : {Cache::warm, Cache::cold}) {
    Settings settings = gpu_settings(Mode::bench);
    settings.cache = cache;
    const ProblemResult result =
        Session(settings).run(parse_problem("conv n8c64h28k64r1,f16,nhwc"));
    EXPECT_FALSE(result.has_finding());
    for (const std::string& id : {result.best, result.best_no_workspace, result.default_choice,
                                  std::string("cublas/gemm")}) {
      ASSERT_NE(result.find(id), nullptr) << id;
      EXPECT_TRUE(result.find(id)->time.has_value()) << id;
    }
  }
}

TEST_F(Libraries, AnIllegalAccessCostsOneVerdict) {
  Session session({.backends = {install_root() / "tests/libgpu_fault_plugin.so"}});
  const ProblemResult result = session.run(parse_problem("conv c8w100k1s1"));
  std::map<std::string, Status> statuses;
  for (const AlgorithmResult& algorithm : result.algorithms)
    statuses[algorithm.id] = algorithm.verdict.status;
  EXPECT_EQ(statuses, (std::map<std::string, Status>{{"planted/before", Status::pass},
                                                     {"planted/illegal", Status::crashed},
                                                     {"planted/overrun", Status::wrong},
                                                     {"planted/after", Status::pass}}));
}

}  // namespace
}  // namespace dnnbench
