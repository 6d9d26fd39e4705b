// Every reference against PyTorch in f64, and every gradient against finite differences.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "check/exam.h"
#include "core/files.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

using Reals = std::vector<double>;
using Tensors = std::map<std::string, Reals>;

// The reference's row-major outputs, with NaN where anything is allowed.
Tensors outputs_of(const Operator& op, const Tensors& inputs) {
  const std::vector<TensorSpec> specs = op.tensors();
  Probe probe{.key = "user", .kind = ProbeKind::user};
  for (const TensorSpec& spec : specs) {
    const bool given = spec.role == Role::input && !spec.fixed;
    probe.inputs.push_back(
        {spec.type, {}, given ? std::make_shared<const Reals>(inputs.at(spec.name)) : spec.fixed});
  }
  Tensors outputs;
  for (const auto& [tensor, expected, tolerance] : make_exam(op, {})->criteria(probe, {}).outputs) {
    const Layout& layout = specs[tensor].layout;
    for (std::int64_t i = 0; i < layout.elements(); ++i) {
      const std::int64_t offset = layout.offset(Layout::row_major(layout.shape).coordinate(i));
      const bool free = as<double>(expected->magnitudes)[offset] == kAnything;
      outputs[specs[tensor].name].push_back(free ? NAN : as<double>(expected->values)[offset]);
    }
  }
  return outputs;
}

void expect_golden(const Operator& op, const nlohmann::json& golden) {
  Tensors tensors;
  for (const TensorSpec& spec : op.tensors()) {
    if (spec.fixed) continue;
    ASSERT_EQ(spec.layout.shape, golden.at(spec.name)["shape"].get<Dims>()) << spec.name;
    for (const auto& value : golden[spec.name]["values"])
      tensors[spec.name].push_back(value.is_null() ? NAN : value.get<double>());
  }
  for (const auto& [name, values] : outputs_of(op, tensors))
    EXPECT_THAT(values, testing::Pointwise(testing::NanSensitiveDoubleNear(1e-13), tensors[name]))
        << name;
}

class Goldens : public testing::TestWithParam<std::string> {};

TEST_P(Goldens, MatchTheReference) {
  const auto goldens =
      nlohmann::json::parse(read_file(GOLDEN_DIRECTORY "/" + GetParam() + ".json"));
  ASSERT_GE(goldens.size(), 4);
  for (const auto& golden : goldens) {
    for (const std::string line : golden.at("problems")) {
      SCOPED_TRACE(line);
      expect_golden(*parse_problem(line, {.dtype = "f64"}).op, golden);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Goldens,
                         testing::Values("conv", "fused", "attention", "others", "rnn"),
                         [](const auto& each) { return each.param; });

// The forward outputs, weighted by the gradients that the backward pass is given for them.
double loss(const Operator& forward, const Tensors& inputs) {
  double sum = 0;
  for (const auto& [name, values] : outputs_of(forward, inputs)) {
    for (std::size_t i = 0; inputs.contains("d" + name) && i < values.size(); ++i)
      sum += std::isnan(values[i]) ? 0 : values[i] * inputs.at("d" + name)[i];
  }
  return sum;
}

void expect_gradients(const std::string& line, const std::string& forward_pass) {
  SCOPED_TRACE(line);
  const OperatorPtr forward = parse_problem(line, {.dtype = "f64", .pass = forward_pass}).op;
  // CTC gives the gradient of its summed loss in its one pass.
  const bool is_ctc = forward->family() == "ctc";
  const OperatorPtr backward =
      is_ctc ? forward : parse_problem(line, {.dtype = "f64", .pass = "bwd"}).op;
  Tensors inputs{{"dloss", Reals(8, 1)}};
  for (const OperatorPtr& op : {forward, backward}) {
    const Probe probe = make_exam(*op, {})->main_probe();
    const std::vector<TensorSpec> specs = op->tensors();
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if (specs[i].role != Role::input) continue;
      Reals& values = inputs[specs[i].name] = Reals(specs[i].layout.elements());
      probe.inputs[i].write(values.data(), DataType::f64, Layout::row_major(specs[i].layout.shape));
    }
  }
  for (const auto& [name, gradient] : outputs_of(*backward, inputs)) {
    if (name == "loss") continue;
    Reals& values = inputs.at(name.substr(1));
    for (std::size_t i = 0; i < values.size(); ++i) {
      constexpr double kStep = 1e-6;
      const double middle = values[i];
      values[i] = middle + kStep;
      const double above = loss(*forward, inputs);
      values[i] = middle - kStep;
      const double slope = (above - loss(*forward, inputs)) / (2 * kStep);
      values[i] = middle;
      ASSERT_NEAR(std::isnan(gradient[i]) ? 0 : gradient[i], slope, 1e-7 * (1 + std::abs(slope)))
          << name << " " << i;
    }
  }
}

TEST(Gradients, OfNormsMatchFiniteDifferences) {
  for (const char* line : {"batchnorm n3c2h2,nhwc", "batchnorm n4c2w3,per-activation,post=add+gelu",
                           "batchnorm n4c2w3,post=relu", "layernorm n3c5", "rmsnorm n3c5,no-bias"})
    expect_gradients(line, "train");
}

TEST(Gradients, OfRecurrentNetworksMatchFiniteDifferences) {
  for (const char* spec : {"lstm,bidir,proj=2,dropout=0.3", "gru,lengths=3x2,batch-major",
                           "tanh,skip-input", "relu,bidir"})
    expect_gradients(std::string("rnn t3n2h3l2,") + spec, "train");
}

TEST(Gradients, OfUnaryOperatorsMatchFiniteDifferences) {
  for (const char* line :
       {"pool c2h5r3p1u2,max,ceil", "pool c2h5r3u2,avg,pad=0:2", "pool c1d3h3r2u1p1,avg-pad",
        "lrn c6w2,size=4,alpha=1", "lrn c6w2,size=3,alpha=1,wrap,segment=3", "softmax n2c5",
        "softmax n2c5,log"})
    expect_gradients(line, "fwd");
  for (const char* function : {"relu", "relu6", "band-pass:2", "leaky-relu", "elu:0.5", "sigmoid",
                               "tanh", "gelu", "gelu-tanh", "swish:1.7"})
    expect_gradients(std::string("activation c16,post=") + function, "fwd");
}

TEST(Gradients, OfCtcMatchFiniteDifferences) {
  expect_gradients("ctc t6n3c4l3,lengths=6x4:1x5:0", "train");
}

TEST(Gradients, OfAttentionMatchFiniteDifferences) {
  for (const char* spec :
       {"h4g2q3k5d3,bias,causal-end", "q5k3d2,causal-end", "b2h2q4d3,lengths=4x2,dropout=0.3"})
    expect_gradients(std::string("attention ") + spec, "train");
}

}  // namespace
}  // namespace dnnbench
