#include <gmock/gmock.h>

#include <sstream>

#include "core/fill.h"
#include "ops/suite.h"

namespace dnnbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string canonical(const std::string& spec) { return parse_problem("conv " + spec).op->spec(); }

Workload resolved(const std::string& text, const Sweep& sweep = {}) {
  std::istringstream input(text);
  return resolve(read_suite(input, "model.txt"), sweep);
}

Strings specs_of(const Workload& workload) {
  Strings specs;
  for (const Problem& problem : workload.problems) {
    specs.push_back(fmt::format("{} x{} {}", problem.op->spec(), problem.count, problem.name));
  }
  return specs;
}

TEST(Grammar, FillsDefaultsAndSpellsEachProblemOneWay) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"n32c64h56w56", "n32c64h56w56k64r3s3,f32,nchw,fwd"},
      {"h8c4,dgrad,half,nhwc", "n1c4h8w8k4r3s3,f16,nhwc,bwd-data"},
      {" C4 H8 , BF16 , Name=A ,", "n1c4h8w8k4r3s3,bf16,nchw,fwd"},
      {"c4w9r5,nhwc", "n1c4w9k4s5,f32,nwc,fwd"},
      {"c4d5h6r2,nhwc,filter=hwio", "n1c4d5h6w6k4t2r2s2,f32,ndhwc,fwd,filter=dhwio"},
      {"c4h8,pad=1:1x1,stride=2x2", "n1c4h8w8k4r3s3p1u2,f32,nchw,fwd"},
      {"c4h8p1q2v3", "n1c4h8w8k4r3s3,f32,nchw,fwd,pad=1x2,stride=1x3"},
      {"c4h8r4,pad=same", "n1c4h8w8k4r4s4,f32,nchw,fwd,pad=1:2"},
      {"c4h8r4,pad=same-lower", "n1c4h8w8k4r4s4,f32,nchw,fwd,pad=2:1"},
      {"c4h8,pad=full,dilation=2", "n1c4h8w8k4r3s3p4,f32,nchw,fwd,dilation=2"},
      {"c4h8,f16,out=f16,acc=f32,pad=valid", "n1c4h8w8k4r3s3,f16,nchw,fwd"},
      {"c4h8k2u2,transposed,output_pad=1",
       "n1c4h8w8k2r3s3u2,f32,nchw,fwd,transposed,output-pad=1"}};
  for (const auto& [written, expected] : cases) EXPECT_EQ(canonical(written), expected) << written;
}

TEST(Grammar, CanonicalStringsParseBackToTheSameProblem) {
  for (int index = 0; index < 3000; ++index) {
    const OperatorPtr op = random_problem(find_family("conv"), 7, index).op;
    const OperatorPtr again = parse_problem(op->to_string()).op;
    ASSERT_EQ(again->to_string(), op->to_string());
    for (std::size_t i = 0; i < 3; ++i) {
      ASSERT_EQ(again->tensors()[i].layout.shape, op->tensors()[i].layout.shape) << op->spec();
      ASSERT_EQ(again->tensors()[i].layout.strides, op->tensors()[i].layout.strides) << op->spec();
    }
  }
}

TEST(Grammar, NamesTheCauseOfEachError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the shape is missing"},
      {"n8h8", "c (channels) is missing"},
      {"c4h8c5", "'c' is given twice"},
      {"c4h8z2", "unknown shape letter in 'z2'"},
      {"mb8ic4", "cannot read the shape from 'mb8ic4'"},
      {"c0h8", "c must be a whole number from 1"},
      {"c4h99999999999999999999", "h must be a whole number"},
      {"n999999999c999999999h999999", "more than 2^56"},
      {"c30h8g4", "c=30 does not split into g=4 equal groups; try c=32"},
      {"c4h2", "the filter spans 3 cells"},
      {"c4h8p1,pad=1", "'p' and 'pad=' both"},
      {"c4h8,pad=1x1x1", "3 values, but the problem is 2-D"},
      {"c4h8,pad=sme", "did you mean 'same'?"},
      {"c4h8,pad=-1", "not '-1'"},
      {"c4h8,f16,bf16", "both give the type"},
      {"c4h8,bwd-dta", "did you mean 'bwd-data'?"},
      {"c4h8,strid=2", "did you mean 'stride='?"},
      {"c4h8,ndhwc", "not an order of the axes nchw"},
      {"c6h8,nchw4", "multiples of 4"},
      {"c4h8,i8", "the type i8 is not supported"},
      {"c4h8,out=f16", "does not go with f32 inputs"},
      {"c4h8,output-pad=1", "needs 'transposed'"},
      {"c4h8,count=0", "count must be"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { canonical(entry.first); }, ThrowsMessage<InputError>(HasSubstr(entry.second)))
        << entry.first;
  }
}

TEST(Grammar, DamagedStringsParseCleanlyOrRaiseAnInputError) {
  const std::string letters = "0123456789nchwdkrsgpux,=:- \xff";
  int refused = 0;
  for (int index = 0; index < 3000; ++index) {
    std::string spec = random_problem(find_family("conv"), 8, index).op->spec();
    const std::uint64_t bits = derive_key(9, index);
    spec.replace(bits % spec.size(), bits >> 20 & 1, 1 + (bits >> 21) % 3 * 6,
                 letters[(bits >> 32) % letters.size()]);
    try {
      const std::string once = canonical(spec);
      EXPECT_EQ(canonical(once), once);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Suite, ReadsFilesAsEditorsSaveThem) {
  const Strings clean = specs_of(resolved("conv c4h8,name=a#1\nconv c8h8,f16,count=2\n"));
  EXPECT_THAT(clean.front(), HasSubstr("a#1"));
  for (const char* text : {"\xef\xbb\xbf"
                           "conv c4h8,name=a#1\r\n\r\nconv c8h8,f16,count=2",
                           "# title\r\tCONV\tc4h8 , name=a#1 # why\rconv\xc2\xa0"
                           "c8h8, F16,count=2#why\r"}) {
    EXPECT_EQ(specs_of(resolved(text)), clean);
  }
}

TEST(Suite, ErrorsGiveTheFileAndLine) {
  EXPECT_THAT([] { resolved("conv c4h8\r\n\r\ncnov c4h8"); },
              ThrowsMessage<InputError>(
                  HasSubstr("model.txt:3: unknown family 'cnov'; did you mean 'conv'?")));
  EXPECT_THAT([] { resolved("# nothing\n"); }, ThrowsMessage<InputError>(HasSubstr("no problems")));
  EXPECT_THAT([] { resolved(std::string(2 << 20, 'c')); },
              ThrowsMessage<InputError>(HasSubstr("1 MiB")));
  EXPECT_THAT([] { resolved(std::string("c\0o\0", 4)); },
              ThrowsMessage<InputError>(HasSubstr("UTF-16")));
}

TEST(Sweep, MultipliesAndMergesDuplicates) {
  const Workload workload =
      resolved("conv n2c4h8,count=2\nconv n3c4h8,name=b",
               {.dtypes = {"f16", "half"}, .passes = {"all", "fwd"}, .batches = {"8"}});
  EXPECT_THAT(specs_of(workload), testing::ElementsAre("n8c4h8w8k4r3s3,f16,nchw,fwd x3 b",
                                                       "n8c4h8w8k4r3s3,f16,nchw,bwd-data x3 b",
                                                       "n8c4h8w8k4r3s3,f16,nchw,bwd-filter x3 b"));
}

TEST(Sweep, AppliesAnOverrideWhereverItIsValid) {
  const Workload workload = resolved("conv c3h8\nconv c4h8", {.layouts = {"nchw4"}});
  EXPECT_THAT(specs_of(workload), testing::ElementsAre(HasSubstr(",nchw,"), HasSubstr(",nchw4,")));
  EXPECT_THAT(workload.notes, testing::ElementsAre(HasSubstr("model.txt:1")));
  EXPECT_THAT([] { resolved("conv c3h8", {.layouts = {"nhwc", "nchw4"}}); },
              ThrowsMessage<InputError>(HasSubstr("--layout 'nchw4' applies to no problem")));
}

TEST(Suite, ResNet50HasItsPublishedSize) {
  const Workload workload = resolve(load_suite("resnet50"), {});
  double flops = 0;
  std::int64_t layers = 0;
  for (const Problem& problem : workload.problems) {
    flops += problem.op->flops() * static_cast<double>(problem.count);
    layers += problem.count;
  }
  EXPECT_EQ(workload.problems.size(), 23);
  EXPECT_EQ(layers, 53);
  EXPECT_NEAR(flops / 2e9, 4.09, 0.01);  // torchvision's figure, in multiply-adds.
}

}  // namespace
}  // namespace dnnbench
