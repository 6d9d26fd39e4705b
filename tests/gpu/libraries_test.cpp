// cuDNN and cuBLAS through the ordinary path.
#include <algorithm>

#include "core/files.h"
#include "gpu_test.h"
#include "ops/suite.h"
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

void expect_all_pass(const Strings& specs, const Sweep& sweep) {
  std::vector<ProblemLine> lines;
  for (const std::string& spec : specs) lines.push_back({"conv " + spec, spec});
  Session session(gpu_settings(Mode::check));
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
