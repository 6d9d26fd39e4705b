#include "ref/post.h"

#include "core/simd.h"
#include "ops/post_math.h"

namespace dnnbench {
namespace {

// A step's own error, as weights on the sizes of its input, side input and result, and on 1.
struct OwnError {
  double input = 0;
  double side = 0;
  double result = 0;
  double constant = 0;
  double curvature = 0;  // Covers a minimum between the ends of the input's interval.
};

OwnError own_error(const PostStep& step, const PostErrors& errors) {
  // A parameter is rounded, then a product, then a sum; a library may fold and reorder them.
  const double few = 3 * errors.roundoffs.compute;
  const double function = errors.roundoffs.functions;
  const double a = std::abs(step.a);
  switch (step.kind) {
    case PostKind::linear:
      return {.input = few * a, .constant = few * std::abs(step.b)};
    case PostKind::bias:
    case PostKind::add:
      return {.input = few, .side = (few + errors.addend) * a};
    // Libraries take these from exp or tanh by a subtraction, which leaves an absolute error.
    case PostKind::elu:
      return {.result = function, .constant = function * a};
    case PostKind::sigmoid:
    case PostKind::tanh:
      return {.constant = function};
    case PostKind::gelu:
    case PostKind::gelu_tanh:
    case PostKind::swish:
      return {.input = function, .result = few, .curvature = a / 2};
    default:
      return {.result = few};
  }
}

template <class Function>
void carry(Function function, const OwnError& own, const double* __restrict side,
           double* __restrict values, double* __restrict slack, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const double x = values[i];
    const double e = slack[i];
    const double z = side[i];
    const double y = function(x, z);
    const double above = std::abs(function(x + e, z) - y);
    const double below = std::abs(function(x - e, z) - y);
    const double bend = own.curvature * e < 1 ? own.curvature * e : 1;
    values[i] = y;
    slack[i] = (above > below ? above : below) + bend * e + own.input * std::abs(x) +
               own.side * std::abs(z) + own.result * std::abs(y) + own.constant;
  }
}

void apply(const PostStep& step, const OwnError& own, const double* side, Carried data) {
  const std::vector<double> zeros(side == nullptr ? data.values.size() : 0);
  with_function<double>(step, [&](auto function) {
    vectorized([&](auto) {
      carry(function, own, side != nullptr ? side : zeros.data(), data.values.data(),
            data.slack.data(), data.values.size());
    });
  });
}

}  // namespace

void carry_step(const PostStep& step, const PostErrors& errors, const double* side, Carried data) {
  if (step.kind != PostKind::amax) apply(step, own_error(step, errors), side, data);
}

void carry_back(const PostStep& step, const Roundoffs& errors, const double* inputs,
                Carried gradients) {
  // Libraries may take a derivative from the stored output: a kink then moves by a rounding, and
  // 1 - y^2 and its like keep an absolute precision only. At a kink, either side is right.
  const double rounding = 2 * (errors.compute + errors.stored);
  const bool from_output = step.kind >= PostKind::elu && step.kind <= PostKind::tanh;
  const double constant =
      step.is_transcendental()
          ? (2 * errors.functions + (from_output ? rounding : 0)) * std::max(std::abs(step.a), 1.0)
          : 0;
  const double per_input =
      step.is_transcendental() && !from_output ? errors.functions * std::abs(step.a) : 0;
  const double moved = step.is_clamp() ? rounding : 2 * errors.compute;
  const double least = std::max(errors.storing(0), 1e-37);
  const double few = 3 * errors.compute;
  const double underflow = from_output ? errors.storing(0) : 0;
  with_derivative<double>(step, [&](auto derivative) {
    // Copies and restricted pointers let the loop vectorise around its calls.
    const auto loop = [=](const double* __restrict xs, double* __restrict values,
                          double* __restrict slack, std::size_t count) {
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) {
        const double x = xs[i];
        const double reach = slack[i] + moved * std::abs(x) + least;
        const double slope = derivative(x);
        const double above = std::abs(derivative(x + reach) - slope);
        const double below = std::abs(derivative(x - reach) - slope);
        slack[i] = std::abs(values[i]) * ((above > below ? above : below) + constant +
                                          per_input * std::abs(x) + few * std::abs(slope)) +
                   underflow;
        values[i] *= slope;
      }
    };
    vectorized([&](auto) {
      loop(inputs, gradients.values.data(), gradients.slack.data(), gradients.values.size());
    });
  });
}

void carry_chain(const Post& post, DataType output, PostErrors errors, Carried data,
                 const std::function<const double*(const PostStep&)>& visit) {
  for (const PostStep& step : post.steps) {
    carry_step(step, errors, step.has_tensor() ? visit(step) : nullptr, data);
    if (step.is_activation()) errors.addend = 0;
  }
  if (!saturates(output)) return;
  // Steps are computed in f32, which does not hold the largest i32.
  const OwnError own{.result = post.empty() ? 0 : 2 * errors.roundoffs.compute};
  apply({PostKind::band_pass, lowest(output), format_of(output).largest}, own, nullptr, data);
}

}  // namespace dnnbench
