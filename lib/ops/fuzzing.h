// What the families share for random problems, and for the steps that shrink one.
#pragma once

#include <functional>

#include "core/dice.h"
#include "core/text.h"
#include "ops/product.h"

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
    change([&](Op& other) { other.*field = {}; });
  }

  void shrink(std::int64_t value, std::int64_t least,
              const std::function<void(Op&, std::int64_t)>& set) {
    for (const std::int64_t less : smaller(value, least))
      change([&](Op& other) { set(other, less); });
  }

  void shrink(std::int64_t Op::* size) {
    shrink(op_.*size, 1, [&](Op& other, std::int64_t less) { other.*size = less; });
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
