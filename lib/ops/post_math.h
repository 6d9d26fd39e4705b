#pragma once

#include <numbers>

#include "core/vector_math.h"
#include "ops/post.h"

namespace dnnbench {

// Calls `body` with the step's function of a value and its side input, in the type T, so that
// loops over it do not branch.
template <class T, class Body>
auto with_function(const PostStep& step, Body body) {
  const auto a = static_cast<T>(step.a);
  const auto b = static_cast<T>(step.b);
  const auto sigmoid = [](T x) { return 1 / (1 + std::exp(-x)); };
  switch (step.kind) {
    case PostKind::scale:
    case PostKind::linear:
    case PostKind::amax:
      return body([=](T x, T) { return a * x + b; });
    case PostKind::bias:
    case PostKind::add:
      return body([=](T x, T z) { return x + a * z; });
    case PostKind::mul:
      return body([](T x, T z) { return x * z; });
    case PostKind::leaky_relu:
      return body([=](T x, T) { return x < 0 ? a * x : x; });
    case PostKind::elu:
      return body([=](T x, T) { return a * std::expm1(x < 0 ? x : 0) + (x < 0 ? 0 : x); });
    case PostKind::sigmoid:
      return body([=](T x, T) { return sigmoid(x); });
    case PostKind::tanh:
      return body([](T x, T) { return std::tanh(x); });
    case PostKind::gelu:
      return body([](T x, T) { return x / 2 * std::erfc(-x * (std::numbers::sqrt2_v<T> / 2)); });
    case PostKind::gelu_tanh:
      return body([=](T x, T) {
        constexpr T kSlope = 2 * std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
        return x * sigmoid(kSlope * x * (1 + T(0.044715) * x * x));
      });
    case PostKind::swish:
      return body([=](T x, T) { return x * sigmoid(a * x); });
    default:
      return body([=](T x, T) { return x < a ? a : (x > b ? b : x); });
  }
}

}  // namespace dnnbench
