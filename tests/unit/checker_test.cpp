#include "check/checker.h"

#include <gmock/gmock.h>

#include <cmath>

#include "check/sample.h"
#include "core/reorder.h"
#include "ops/conv.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

using testing::Contains;
using testing::HasSubstr;

// Gives each element its right value, changed as the test says.
class EditedRunner final : public Runner {
 public:
  using Edit = std::function<double(const Dims& coordinate, double right)>;
  EditedRunner(const Operator& op, Edit edit)
      : op_(dynamic_cast<const Product&>(op)), edit_(std::move(edit)) {}

  std::int64_t workspace_bytes() const override { return 0; }
  void launch(const Bindings& bindings) override {
    const std::vector<TensorSpec> specs = op_.tensors();
    Inputs inputs;
    for (const TensorSpec& spec : specs) {
      std::vector<double> values(spec.layout.elements());
      reorder({bindings.tensors[inputs.size()], spec.type, spec.layout}, values.data(),
              DataType::f64, Layout::row_major(spec.layout.shape));
      inputs.push_back(
          {DataType::f64, {}, std::make_shared<const std::vector<double>>(std::move(values))});
    }
    const std::size_t output = op_.contraction().output;
    const Layout& layout = specs[output].layout;
    for (std::int64_t i = 0; i < layout.span(); ++i) {
      const Dims coordinate = layout.coordinate(i);
      const double value = edit_(coordinate, reference_element(op_, inputs, coordinate));
      if (!std::isnan(value)) store(specs[output].type, bindings.tensors[output], i, value);
    }
  }

 private:
  const Product& op_;
  Edit edit_;
};

Verdict check(const std::string& spec, const EditedRunner::Edit& edit,
              const Arithmetic& declared = {}, const CheckOptions& options = {}) {
  const OperatorPtr op = parse_problem("conv " + spec).op;
  Stage stage(host_device());
  stage.set_tensors(op->tensors());
  EditedRunner runner(*op, edit);
  return Checker(*op, options).check({"test", {.arithmetic = declared}, runner, stage});
}

double unchanged(const Dims&, double right) { return right; }

TEST(Checker, PassesTheRightAnswerInEveryType) {
  for (const std::string type : {"f64", "f32", "f16", "bf16", "bf16,out=f32"}) {
    EXPECT_EQ(check("n2c5h6k3p1," + type, unchanged).status, Status::pass) << type;
  }
}

TEST(Checker, LocatesOneWrongHalfPrecisionElement) {
  const Verdict verdict = check("n2c5h6k3p1,f16,nhwc", [](const Dims& at, double right) {
    return at == Dims{1, 2, 0, 4} ? right + 1 : right;
  });
  EXPECT_EQ(verdict.status, Status::wrong);
  EXPECT_THAT(verdict.reason, HasSubstr("y has 1 wrong of 216 elements; worst at [1,2,0,4]: got"));
}

TEST(Checker, CountsUnwrittenElementsApartFromWrongOnes) {
  const Verdict verdict = check("c2h6k3p1", [](const Dims& at, double right) {
    return at[1] == 0 ? NAN : right + (at == Dims{0, 1, 1, 1} ? 1 : 0);
  });
  EXPECT_THAT(verdict.reason, HasSubstr("1 wrong and 36 unwritten of 108"));
}

TEST(Checker, SaysWhereErrorsLie) {
  const std::vector<std::pair<std::function<bool(const Dims&)>, std::string>> cases{
      {[](const Dims& at) { return at[1] == 5; }, "only at c=5;"},
      {[](const Dims& at) { return at[1] % 8 == 7; }, "only at c mod 8 = 7;"},
      {[](const Dims& at) { return at[2] >= 7; }, "only at h>=7;"},
      {[](const Dims& at) { return at[2] % 8 == 0 || at[3] % 8 == 0; }, "only on the border;"},
      {[](const Dims&) { return true; }, "spread over the tensor;"}};
  for (const auto& entry : cases) {
    EXPECT_THAT(
        check("n2c1h9k24p1",
              [&](const Dims& at, double right) { return right + (entry.first(at) ? 1 : 0); })
            .reason,
        HasSubstr(entry.second));
  }
}

TEST(Checker, AcceptsEitherNeighbourOfAnExactTie) {
  const auto ties_away = [](const Dims&, double right) { return right * (1 + 0x1p-22); };
  EXPECT_EQ(check("n2c8h6k8p1,bf16", ties_away).status, Status::pass);
}

TEST(Checker, DoesNotPassWhereTheBoundMeansNothing) {
  const Verdict verdict =
      check("c400000w1k1s1,f16,acc=f16", unchanged, {.narrow_accumulator = true});
  EXPECT_EQ(verdict.status, Status::unchecked);
  EXPECT_THAT(verdict.reason, HasSubstr("400000 terms"));
}

TEST(Checker, DoesNotPassWhereTermsGoUnchecked) {
  const Verdict verdict =
      check("c100000w1k1s1,bf16,acc=bf16", unchanged, {.narrow_partial_sums = 8});
  EXPECT_EQ(verdict.status, Status::unchecked);
  EXPECT_THAT(verdict.reason, HasSubstr("20.0% of the terms"));
}

TEST(Checker, NarrowSumsInAFewElementsAreImpreciseRatherThanWrong) {
  const auto rounded_twice = [](const Dims& at, double right) {
    return at[2] == 3 ? round_to(DataType::f16, 1.5 * right) - 0.5 * right : right;
  };
  const Verdict verdict = check("c16h40k4p1,f16", rounded_twice);
  EXPECT_EQ(verdict.status, Status::imprecise) << verdict.reason;
  EXPECT_EQ(verdict.check.behaves_like, "16-bit partial sums");
}

TEST(Checker, AllowedArithmeticDoesNotExcuseOneBadLaunch) {
  int elements = 0;
  const auto first_launch_off = [&](const Dims&, double right) {
    return right + (++elements <= 32 ? 1 : 0);
  };
  EXPECT_EQ(check("c4608w4k8s1,f16,acc=f16", first_launch_off).status, Status::wrong);
}

TEST(Checker, DecliningToRunAgainDoesNotUndoAFailure) {
  int elements = 0;
  const auto imprecise_then_absent = [&](const Dims&, double right) {
    if (++elements > 64) throw Unsupported("no more");
    return right == std::round(right) ? right : round_to(DataType::f16, right);
  };
  EXPECT_EQ(check("c16w4k8s1", imprecise_then_absent).status, Status::wrong);
}

TEST(Checker, WorkCannotHideInPrepare) {
  struct Early final : Runner {
    std::int64_t workspace_bytes() const override { return 0; }
    void prepare(const Bindings& bindings) override {
      product = load(DataType::f32, bindings.tensors[kImage], 0) *
                load(DataType::f32, bindings.tensors[kFilter], 0);
    }
    void launch(const Bindings& bindings) override {
      store(DataType::f32, bindings.tensors[kFeature], 0, product);
    }
    double product = 0;
  } runner;
  const OperatorPtr op = parse_problem("conv c1w1s1").op;
  Stage stage(host_device());
  stage.set_tensors(op->tensors());
  EXPECT_EQ(Checker(*op, {}).check({"test", {}, runner, stage}).status, Status::wrong);
}

TEST(Checker, ASampledCheckStatesItsCoverageAndScansTheRest) {
  const CheckOptions sampled{.reference_gflop = 1e-9};
  const Verdict right = check("c1h200k1r1", unchanged, {}, sampled);
  EXPECT_EQ(right.status, Status::pass);
  EXPECT_EQ(right.check.elements, 40'000);
  EXPECT_LT(right.check.elements_compared, 20'000);
  for (std::int64_t column = 70; column < 74; ++column) {
    const auto skip_one = [&](const Dims& at, double value) {
      return at[2] == 90 && at[3] == column ? NAN : value;
    };
    EXPECT_THAT(
        check("c1h200k1r1", skip_one, {}, sampled).reason,
        HasSubstr(fmt::format("1 unwritten of 40000 elements; worst at [0,0,90,{}]", column)));
  }
}

TEST(Sample, CoversBothSidesOfEachLimit) {
  const OperatorPtr op = parse_problem("conv n70000c1h128k4r1").op;
  const std::vector<std::int64_t> offsets = stratified_sample(op->tensors(), kFeature, 400, 0);
  const std::int64_t last = op->tensors()[kFeature].layout.span() - 1;
  for (const std::int64_t offset :
       Dims{0, 65'535, 65'536, (1LL << 31) - 1, 1LL << 31, (1LL << 32) - 1, 1LL << 32, last}) {
    EXPECT_THAT(offsets, Contains(offset));
  }
  EXPECT_LT(offsets.size(), 1000);
}

TEST(Probe, LongSumsCancelWithoutAnyZeroTerm) {
  for (const char* spec : {"conv c2048h3k4,bf16", "conv c4h3k4096g2,bf16,bwd-data",
                           "conv n64c1h40k2,bf16,bwd-filter"}) {
    const auto op = std::dynamic_pointer_cast<const Product>(parse_problem(spec).op);
    const std::vector<Probe> probes = integer_probes(*op, {}, 0);
    ASSERT_EQ(probes.size(), 1);
    const Contraction sum = op->contraction();
    for (std::int64_t i = 0; i < 5000; ++i)
      ASSERT_NE(probes[0].inputs[sum.weights.tensor].at(i), 0);
    const Layout layout = op->tensors()[sum.output].layout;
    std::vector<float> sums(layout.span());
    reference_output(*op, probes[0].inputs, DataType::f32, sums.data(), layout);
    EXPECT_THAT(sums, testing::Each(testing::FloatNear(0, 150))) << spec;
    EXPECT_THAT(sums, Contains(testing::Ne(0))) << spec;
  }
}

TEST(Stage, NoticesWritesIntoTheGapsOfAStridedOutput) {
  const Layout padded{{2, 3}, {4, 1}};
  Stage stage(host_device());
  stage.set_tensors({{"d", Role::output, DataType::f32, "mn", padded}});
  stage.load({.key = "none", .inputs = Inputs(1)}, 0, false);
  auto* const output = static_cast<float*>(stage.bind(0).tensors[0]);
  std::vector<float> values{1, 2, 3, NAN, 4, 5, 6};
  const auto expectation = std::make_shared<const Expectation>(
      Expectation{.count = 7,
                  .type = DataType::f32,
                  .values = Memory(Memory{}, reinterpret_cast<std::byte*>(values.data()))});
  stage.poison_outputs();
  for (const int i : {0, 1, 2, 4, 5, 6}) output[i] = values[i];
  EXPECT_EQ(stage.compare({0, expectation, {.exact = true}}).faults(), 0);
  output[3] = 0;
  EXPECT_EQ(stage.compare({0, expectation, {.exact = true}}).gaps_written, 1);
}

TEST(Stage, NoticesOneByteBeyondAnOddWorkspace) {
  Stage stage(host_device());
  stage.set_tensors({});
  stage.load({.key = "none"}, 0, false);
  auto* const workspace = static_cast<std::uint8_t*>(stage.bind(131).workspace);
  workspace[130] = 0;
  EXPECT_EQ(stage.memory_fault(), "");
  workspace[131] = 0;
  EXPECT_EQ(stage.memory_fault(), "it wrote past the end of the workspace");
}

}  // namespace
}  // namespace dnnbench
