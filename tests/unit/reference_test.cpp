#include "ref/reference.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "check/probe.h"
#include "core/files.h"
#include "core/parallel.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

void expect_golden(const Operator& op, const nlohmann::json& golden) {
  Inputs inputs;
  for (const TensorSpec& spec : op.tensors()) {
    ASSERT_EQ(spec.layout.shape, golden[spec.name]["shape"].get<Dims>()) << spec.name;
    inputs.push_back({DataType::f64,
                      {},
                      std::make_shared<const std::vector<double>>(
                          golden[spec.name]["values"].get<std::vector<double>>())});
  }
  const std::size_t output = op.contraction().output;
  const std::vector<double> expected = *std::exchange(inputs[output].given, nullptr);
  const Layout logical = Layout::row_major(op.tensors()[output].layout.shape);
  std::vector<double> fast(expected.size());
  reference_output(op, inputs, DataType::f64, fast.data(), logical);
  EXPECT_THAT(fast, testing::Pointwise(testing::DoubleNear(1e-14), expected));
  for (std::int64_t i = 0; i < logical.elements(); ++i) {
    EXPECT_NEAR(reference_element(op, inputs, logical.coordinate(i)), expected[i], 1e-14);
  }
}

TEST(Reference, MatchesPyTorchInEveryPass) {
  const auto goldens = nlohmann::json::parse(read_file(GOLDEN_DIRECTORY "/conv.json"));
  ASSERT_GE(goldens.size(), 14);
  for (const auto& golden : goldens) {
    for (const char* pass : {"fwd", "bwd-data", "bwd-filter"}) {
      const OperatorPtr op =
          parse_problem("conv " + golden["spec"].get<std::string>(), {.dtype = "f64", .pass = pass})
              .op;
      SCOPED_TRACE(op->spec());
      expect_golden(*op, golden);
    }
  }
}

void expect_fast_equals_plain(const Operator& op) {
  const Probe probe = integer_probes(op, {}, 1).front();
  const Layout layout = op.tensors()[op.contraction().output].layout;
  std::vector<float> fast(layout.span(), NAN);
  reference_output(op, probe.inputs, DataType::f32, fast.data(), layout);
  ASSERT_THAT(fast, testing::Each(testing::Not(testing::IsNan()))) << op.spec();
  for (std::int64_t i = 0; i < layout.span(); i += 1 + layout.span() / 101) {
    ASSERT_EQ(fast[i], reference_element(op, probe.inputs, layout.coordinate(i))) << op.spec();
  }
}

TEST(Reference, FastPathEqualsThePlainDefinition) {
  for (int index = 0; index < 300; ++index)
    expect_fast_equals_plain(*random_problem(find_family("conv"), 11, index).op);
}

TEST(Reference, FastPathDoesNotDependOnHowWorkIsCut) {
  const int usual = thread_count();
  for (const int threads : {1, 7}) {
    set_thread_count(threads);
    for (const char* spec : {"n3c70h29k5p1", "c130h5k1100p1u2", "n9c6h31g6p1", "n2c600h24k4r1"}) {
      for (const char* pass : {"fwd", "bwd-data", "bwd-filter"}) {
        expect_fast_equals_plain(*parse_problem(find_family("conv"), spec, {.pass = pass}).op);
      }
    }
  }
  set_thread_count(usual);
}

}  // namespace
}  // namespace dnnbench
