#pragma once

#include <numbers>

#include "core/vector_math.h"
#include "ops/post.h"

namespace dnnbench {

template <class T>
inline constexpr T kGeluSlope = 2 * std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
template <class T>
inline constexpr T kGeluCubic = T(0.044715);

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
      return body(
          [=](T x, T) { return x * sigmoid(kGeluSlope<T> * x * (1 + kGeluCubic<T> * x * x)); });
    case PostKind::swish:
      return body([=](T x, T) { return x * sigmoid(a * x); });
    default:
      return body([=](T x, T) { return x < a ? a : (x > b ? b : x); });
  }
}

// The same for the derivative of an activation.
template <class T, class Body>
auto with_derivative(const PostStep& step, Body body) {
  const auto a = static_cast<T>(step.a);
  const auto b = static_cast<T>(step.b);
  // Of x sigmoid(g(x)), given g and x g'. Two exponentials spare the tails a cancellation.
  const auto gated = [](T g, T slope) {
    return (1 + slope / (1 + std::exp(g))) / (1 + std::exp(-g));
  };
  switch (step.kind) {
    case PostKind::leaky_relu:
      return body([=](T x) { return x > 0 ? 1 : a; });
    case PostKind::elu:
      return body([=](T x) { return (x > 0 ? 1 : a) * std::exp(x > 0 ? 0 : x); });
    case PostKind::sigmoid:
      return body([](T x) { return 1 / (1 + std::exp(x)) / (1 + std::exp(-x)); });
    case PostKind::tanh:
      return body([](T x) { return 4 / (1 + std::exp(2 * x)) / (1 + std::exp(-2 * x)); });
    case PostKind::gelu:
      return body([](T x) {
        constexpr T kRootHalf = std::numbers::sqrt2_v<T> / 2;
        return std::erfc(-x * kRootHalf) / 2 +
               x * kRootHalf * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x / 2);
      });
    case PostKind::gelu_tanh:
      return body([=](T x) {
        return gated(kGeluSlope<T> * x * (1 + kGeluCubic<T> * x * x),
                     kGeluSlope<T> * x * (1 + 3 * kGeluCubic<T> * x * x));
      });
    case PostKind::swish:
      return body([=](T x) { return gated(a * x, a * x); });
    default:
      return body([=](T x) { return x > a && x < b ? T{1} : T{0}; });
  }
}

}  // namespace dnnbench
