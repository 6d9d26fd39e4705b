#include "import/import.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "core/dice.h"
#include "core/files.h"
#include "import/scan.h"

namespace dnnbench {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;

Suite imported(const std::string& text) {
  std::istringstream input(text);
  Harvest harvest;
  import_stream(input, "log", harvest);
  return harvest.suite();
}

Strings texts_of(const Suite& suite) {
  Strings texts;
  for (const ProblemLine& line : suite.lines) texts.push_back(line.text);
  return texts;
}

// A file in tests/logs says in its comments what it gives and what it refuses.
class Log : public testing::TestWithParam<const char*> {
 protected:
  Strings comments(const std::string& verb) const {
    Strings found;
    for (const std::string& line : split(text_, '\n')) {
      if (line.starts_with("# " + verb)) found.emplace_back(after(line, verb + " "));
    }
    return found;
  }

  std::string text_ = read_file(fmt::format("{}/../logs/{}.log", GOLDEN_DIRECTORY, GetParam()));
};

TEST_P(Log, GivesItsProblemsAndRefusals) {
  const Suite suite = imported(text_);
  EXPECT_THAT(texts_of(suite), ElementsAreArray(texts_of(imported(join(comments("gives"), "\n")))));
  std::vector<testing::Matcher<std::string>> reasons;
  for (const std::string& reason : comments("refuses"))
    reasons.push_back(testing::AllOf(testing::ContainsRegex("^log:[0-9]+: "), HasSubstr(reason)));
  EXPECT_THAT(suite.refusals, ElementsAreArray(reasons));
  EXPECT_EQ(suite.lines.size(), comments("gives").size());
}

TEST_P(Log, ReadsTheSameAsWindowsSavesIt) {
  const std::string saved = "\xef\xbb\xbf" + join(split(text_, '\n'), "\r\n");
  std::string indented = "\xef\xbb\xbf";
  for (const char letter : text_) indented += letter == '\n' ? "\r\n" : std::string(1, letter);
  for (const std::string& text : {saved, indented})
    EXPECT_EQ(texts_of(imported(text)), texts_of(imported(text_)));
}

// Typed commands have no end that would show a cut.
TEST_P(Log, NeverGivesAnotherProblemWhenCutShort) {
  if (is_among(GetParam(), {"benchdnn", "miopen"})) return;
  const auto identities = [](const Suite& suite) {
    std::set<std::string> all;
    for (const ProblemLine& line : suite.lines) {
      // A dump of PyTorch's that ends before its algorithm stands for every pass.
      const bool open_pass = std::string_view(GetParam()) == "pytorch";
      all.insert(parse_problem(line.text, {.pass = open_pass ? "fwd" : ""}).op->to_string());
    }
    return all;
  };
  const std::set<std::string> whole = identities(imported(text_));
  for (std::size_t size = 0; size < text_.size(); size += 1 + text_.size() / 1500)
    ASSERT_THAT(identities(imported(text_.substr(0, size))), testing::IsSubsetOf(whole)) << size;
}

TEST_P(Log, GivesOnlyValidProblemsWhenDamaged) {
  Dice dice(7);
  const Strings pieces{"0", "1", "-1", "2147483647", "99999999999999999999", "", " ", "\n",
                       ",", "x", ":",  "]"};
  std::size_t refusals = 0;
  for (int turn = 0; turn < 400; ++turn) {
    std::string damaged = text_;
    for (int edit = 0; edit < 6; ++edit) {
      const auto at = static_cast<std::size_t>(dice.between(0, std::ssize(damaged) - 1));
      const auto length = static_cast<std::size_t>(dice.between(0, 2));
      damaged.replace(at, length,
                      pieces[static_cast<std::size_t>(dice.between(0, std::ssize(pieces) - 1))]);
    }
    const Suite suite = imported(damaged);
    refusals += suite.refusals.size();
    for (const ProblemLine& line : suite.lines)
      ASSERT_THAT(line.text, testing::StartsWith(parse_problem(line.text).op->to_string()));
  }
  EXPECT_GT(refusals, 100);
}

INSTANTIATE_TEST_SUITE_P(Each, Log,
                         testing::Values("benchdnn", "cublaslt", "cudnn-graph", "cudnn-legacy",
                                         "miopen", "onednn", "pytorch", "xla"));

TEST(Import, ReadsRecordsAsToolsAndPeopleLeaveThem) {
  const std::string onednn =
      "exec,cpu,softmax,ref,forward_inference,src:f32::blocked:ab::f0,,alg:softmax_accurate "
      "axis:1,2x3,0.1";
  const std::string softmax = "softmax n2c3";
  const std::string miopen = "MIOpenDriver conv -n 1 -c 2 -H 8 -W 8 -F 1 -y 3 -x 3";
  const std::string matmul = "matmul m2n4k3";
  const std::vector<std::pair<std::string, std::string>> cases{
      {miopen + "\n-k 4", "conv n1c2h8k4r3"},
      {miopen + " -k\n4 -p 0", "conv n1c2h8k4r3"},
      {"#8 [2/3] RUN train\n#8 1.25 onednn_verbose," + onednn, softmax},
      {"\x1b[0;32monednn_verbose," + onednn + "\x1b[0m", softmax},
      {"onednn_verbose,v1,1712,25,primitive," + onednn, softmax},
      {"--lr=0.1\nonednn_verbose," + onednn, softmax},
      {"224x224 images\nonednn_verbose," + onednn, softmax},
      {"onednn_verbose," + onednn + "\n" + matmul, softmax + "\n" + matmul},
      {"$ ./benchdnn/benchdnn.exe  --matmul \\\n --dt='f32' \"2x3:3x4\" 2>&1 | tee out", matmul},
      {"[rank0]: [cublasLt][7][Trace][cublasLtMatmul] Adesc=[type=R_32F rows=4 cols=3 ld=4]\n"
       "[rank0]: Bdesc=[type=R_32F rows=3 cols=2 ld=3] Ddesc=[type=R_32F rows=4 cols=2 ld=4]\n"
       "[rank0]: computeDesc=[computeType=COMPUTE_32F\n"
       "[rank0]: epilogue=EPILOGUE_RELU] beta=0 stream=0X0",
       matmul + ",post=relu"}};
  for (const auto& [text, problems] : cases) {
    const Suite suite = imported(text);
    EXPECT_EQ(texts_of(suite), texts_of(imported(problems))) << text;
    EXPECT_THAT(suite.refusals, testing::IsEmpty()) << text;
  }
}

TEST(Import, RefusesWhatItWouldHaveToGuess) {
  std::string graph = read_file(fmt::format("{}/../logs/cudnn-graph.log", GOLDEN_DIRECTORY));
  graph.insert(graph.find(" operation: ") + 12, "\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"MIOpenDriver conv -n 1 -c 2 -H 22\n4 -W 8", "the value of no flag"},
      {"MIOpen: miopenConvolutionForward: MIOpenDriver conv -n 1 -c 2", "cut short"},
      {"--rnn --alg=VANILLA_LSTM --with-projection=true t3sic8", "a projection"},
      {"Error ConvolutionParams data_type = CUDNN_DATA_HALF padding = [1, 1, 0]", "line breaks"},
      {graph, "wrapped"}};
  for (const auto& [text, reason] : cases)
    EXPECT_THAT(imported(text).refusals, testing::Contains(HasSubstr(reason)));
}

// In billions, over the problems of these families.
double multiply_adds(const std::string& suite, std::initializer_list<std::string_view> chosen) {
  double flops = 0;
  for (const Problem& problem : resolve(load_suite(suite).lines, {}).problems) {
    if (is_among(problem.op->family(), chosen))
      flops += problem.op->flops() * static_cast<double>(problem.count);
  }
  return flops / 2e9;
}

// Each file's header names the source of its figure.
TEST(Suites, HaveTheirPublishedSizes) {
  EXPECT_NEAR(multiply_adds("resnet50", {"conv"}), 4.09, 0.005);
  EXPECT_NEAR(multiply_adds("mobilenetv2", {"conv"}), 0.300, 0.001);
  EXPECT_NEAR(multiply_adds("convnext-t", {"conv"}), 4.46, 0.005);
  EXPECT_NEAR(multiply_adds("vit-b", {"conv", "matmul", "attention"}), 17.56, 0.005);
  EXPECT_NEAR(2 * multiply_adds("bert-base", {"matmul", "attention"}), 22.5, 0.2);
  EXPECT_NEAR(multiply_adds("diffusion-unet", {"conv", "matmul"}), 339, 0.5);
  EXPECT_NEAR(multiply_adds("llama-8b-decode", {"matmul"}) / 16, 8.03 - 0.53, 0.01);
  EXPECT_NEAR(multiply_adds("llama-8b-prefill", {"matmul"}) / 2048, 8.03 - 2 * 0.53, 0.015);
  EXPECT_NEAR(multiply_adds("speech-lstm", {"rnn", "matmul"}) / 1.6, 26.5, 0.1);
  std::int64_t weights = 0;
  for (const Problem& problem : resolve(load_suite("unet3d").lines, {}).problems) {
    if (problem.op->family() == "conv") weights += problem.op->tensors()[1].layout.elements();
  }
  EXPECT_EQ(weights + 2339, 19'069'955);
}

TEST(Suites, AllResolve) {
  for (const std::string& name : built_in_suites())
    EXPECT_FALSE(resolve(load_suite(name).lines, {}).problems.empty()) << name;
  EXPECT_EQ(resolve(load_suite("resnet50").lines, {}).problems.size(), 23);
}

}  // namespace
}  // namespace dnnbench
