// What the families share for random problems, and for the steps that shrink one.
#pragma once

#include <functional>

#include "core/dice.h"
#include "core/text.h"
#include "ops/product.h"
#include "ops/window.h"

namespace dnnbench {

// A type with its out=, acc= and post=, each after a comma.
std::string random_product_attributes(Dice& dice);

// ",f32" and the like.
std::string random_float_type(Dice& dice);

// Values below `value` and not below `least`, boldest first. Steps by powers of two keep the
// remainders that tiled kernels depend on.
Dims smaller(std::int64_t value, std::int64_t least);

// Collects the specs of edited copies of an operator.
template <class Op>
class Shrinker {
 public:
  explicit Shrinker(const Op& op) : op_(op), own_(op.spec()) {}

  void change(const std::function<void(Op&)>& edit) {
    Op other = op_;
    edit(other);
    if (other.spec() != own_) specs_.push_back(other.spec());
  }

  template <class T>
  void reset(T Op::* field) {
    change([&](Op& other) { other.*field = Op().*field; });
  }

  // For a member that knows its own simpler forms.
  template <class T>
  void simplify(T Op::* field) {
    for (const T& simpler : (op_.*field).simplifications())
      change([&](Op& other) { other.*field = simpler; });
  }

  void shrink(std::int64_t value, std::int64_t least,
              const std::function<void(Op&, std::int64_t)>& set) {
    for (const std::int64_t less : smaller(value, least))
      change([&](Op& other) { set(other, less); });
  }

  void shrink(std::int64_t Op::* size) {
    shrink(op_.*size, 1, [&](Op& other, std::int64_t less) { other.*size = less; });
  }

  // `input` is the size that the spec spells.
  void shrink_window(std::int64_t ConvAxis::* input) {
    for (std::size_t axis = 3 - op_.rank; axis < 3; ++axis) {
      for (const auto size : {&ConvAxis::taps, &ConvAxis::dilation, &ConvAxis::pad_begin,
                              &ConvAxis::pad_end, input, &ConvAxis::stride}) {
        const bool padding = size == &ConvAxis::pad_begin || size == &ConvAxis::pad_end;
        shrink(op_.axes[axis].*size, padding ? 0 : 1,
               [&](Op& other, std::int64_t less) { other.axes[axis].*size = less; });
      }
    }
  }

  void shrink_ragged_batch() {
    reset(&Op::ragged);
    reset(&Op::listed);
    shrink(op_.batch, 1, [](Op& other, std::int64_t less) {
      other.batch = less;
      if (!other.listed.empty())
        other.listed.erase(other.listed.begin(), other.listed.end() - less);
    });
  }

  void simplify_arithmetic() {
    if constexpr (std::is_base_of_v<Product, Op>) {
      change([](Op& other) { other.post = {}; });
      for (std::ptrdiff_t i = 0; i < std::ssize(op_.post.steps); ++i)
        change([&](Op& other) { other.post.steps.erase(other.post.steps.begin() + i); });
    }
    change([](Op& other) { other.types = {}; });
    change([](Op& other) { other.types.output = other.types.input; });
  }

  Strings take() { return std::move(specs_); }

 private:
  const Op& op_;
  std::string own_;
  Strings specs_;
};

}  // namespace dnnbench
