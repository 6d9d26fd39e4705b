#include <gmock/gmock.h>

#include <sstream>

#include "core/fill.h"
#include "import/import.h"

namespace dnnbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string canonical(const std::string& spec, const std::string& family = "conv") {
  return parse_problem(family + " " + spec).op->spec();
}

OperatorPtr any_problem(std::uint64_t seed, int index) {
  return random_problem(families()[index % families().size()], seed, index).op;
}

Workload resolved(const std::string& text, const Sweep& sweep = {}) {
  std::istringstream input(text);
  return resolve(read_suite(input, "model.txt").lines, sweep);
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

TEST(Grammar, SpellsTheOtherFamiliesOneWay) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"matmul k3n2m4,lda=3,ldd=8,TB,float8_e4m3fn,acc=fast",
       "matmul b1m4n2k3,f8e4m3,acc=fast,fwd,tb,ldd=8"},
      {"matmul m1n1k1,post=Scale:1e+3 + add:1+silu+leaky_relu:.5+clip:2",
       "matmul b1m1n1k1,f32,fwd,post=scale:1000+add+swish+leaky-relu:0.5+band-pass:-2:2"},
      {"matmul m1n1k1,post=scale:1e30+bias", "matmul b1m1n1k1,f32,fwd,post=scale:1e30+bias"},
      {"attention q8d4,fwd,scale=0.5,dropout=0", "attention b1h1q8k8d4,f32,bhsd,infer"},
      {"attention b2h4g2q8d4,lengths=8:8x3:5",
       "attention b2h4g2q8k8d4,f32,bhsd,infer,lengths=8x3:5"}};
  for (const auto& [written, expected] : cases)
    EXPECT_EQ(parse_problem(written).op->to_string(), expected);
}

TEST(Grammar, NamesTheCauseInTheOtherFamilies) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"matmul m4n4", "k (terms per sum) is missing"},
      {"matmul m4n4k8,lda=7", "less than the 8 elements"},
      {"attention h3g2q4d4", "g must divide h"},
      {"attention q4d4,i8", "no 8-bit types"},
      {"attention b2q4d4,lengths=4", "the batch is 2"},
      {"attention q4d4,lengths=5", "from 1 to 4"},
      {"attention q4d4,dropout=1", "from 0 to 0.99"},
      {"attention q4d4,causal,causal-end", "keep one"}};
  for (const auto& entry : cases)
    EXPECT_THAT([&] { parse_problem(entry.first); },
                ThrowsMessage<InputError>(HasSubstr(entry.second)));
}

TEST(Sweep, LeavesAloneWhatAFamilyLacks) {
  EXPECT_THAT(
      specs_of(resolved("matmul m1n1k1\nattention q1d1,bwd\nconv c1w1s1",
                        {.layouts = {"nhwc"}, .passes = {"fwd"}, .batches = {"8"}})),
      testing::ElementsAre(HasSubstr("b1m1n1k1,f32,fwd"), HasSubstr("b8h1q1k1d1,f32,bhsd,infer"),
                           HasSubstr("n8c1w1k1s1,f32,nwc,fwd")));
}

TEST(Grammar, CanonicalStringsParseBackToTheSameProblem) {
  for (int index = 0; index < 3000; ++index) {
    const OperatorPtr op = any_problem(7, index);
    const OperatorPtr again = parse_problem(op->to_string()).op;
    ASSERT_EQ(again->to_string(), op->to_string());
    for (std::size_t i = 0; i < op->tensors().size(); ++i) {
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
      {"c4h2", "the window spans 3 cells"},
      {"c4h8p1,pad=1", "'p' and 'pad=' both"},
      {"c4h8,pad=1x1x1", "3 values, but the problem is 2-D"},
      {"c4h8,pad=sme", "did you mean 'same'?"},
      {"c4h8,pad=-1", "not '-1'"},
      {"c4h8,f16,bf16", "both give the type"},
      {"c4h8,bwd-dta", "did you mean 'bwd-data'?"},
      {"c4h8,strid=2", "did you mean 'stride='?"},
      {"c4h8,ndhwc", "not an order of the axes nchw"},
      {"c6h8,nchw4", "multiples of 4"},
      {"c4h8,i32", "try i8,out=i32"},
      {"c4h8,i8,out=f16", "try out=i8 or out=i32 or out=f32"},
      {"c4h8,acc=fast", "needs f8e4m3"},
      {"c4h8,post=bais", "did you mean 'bias'?"},
      {"c4h8,post=relu+", "empty step"},
      {"c4h8,post=scale", "write scale:0.5"},
      {"c4h8,post=scale:nan", "must be 0 or a number"},
      {"c4h8,post=band-pass:3:1", "no range"},
      {"c4h8,bwd-filter,post=bias", "no channels"},
      {"c4h8,out=f16", "does not go with f32 inputs"},
      {"c4h8,output-pad=1", "needs 'transposed'"},
      {"c4h8,count=0", "count must be"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { canonical(entry.first); }, ThrowsMessage<InputError>(HasSubstr(entry.second)))
        << entry.first;
  }
}

TEST(Grammar, DamagedStringsParseCleanlyOrRaiseAnInputError) {
  const std::string letters = "0123456789nchwdkrsgpux,=:+.e- \xff";
  int refused = 0;
  for (int index = 0; index < 3000; ++index) {
    const OperatorPtr op = any_problem(8, index);
    const std::string family(op->family());
    std::string spec = op->spec();
    const std::uint64_t bits = derive_key(9, index);
    spec.replace(bits % spec.size(), bits >> 20 & 1, 1 + (bits >> 21) % 3 * 6,
                 letters[(bits >> 32) % letters.size()]);
    try {
      const std::string once = canonical(spec, family);
      EXPECT_EQ(canonical(once, family), once);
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

}  // namespace
}  // namespace dnnbench
