#pragma once

#include "core/element.h"
#include "core/tensor.h"

namespace dnnbench {

struct TensorView {
  const void* data;
  DataType type;
  const Layout& layout;
};

// Nothing converts from one short type to another, so that code is not compiled.
template <class From, class To>
concept Convertible =
    std::is_same_v<From, To> || std::is_floating_point_v<From> || std::is_floating_point_v<To>;

template <class To, class From>
DNNBENCH_ELEMENT To convert(From value) {
  if constexpr (std::is_same_v<From, To>) {
    return value;
  } else {
    return narrow<To>(widen(value));
  }
}

template <class From, class To>
void convert(const From* __restrict source, To* __restrict target, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) target[i] = convert<To>(source[i]);
}

// Copies a tensor into another layout and type of the same shape. Gaps stay untouched.
void reorder(const TensorView& source, void* target, DataType type, const Layout& layout);

}  // namespace dnnbench
