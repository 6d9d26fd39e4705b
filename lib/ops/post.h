// The chain of fused steps that `post=` spells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/dice.h"

namespace dnnbench {

// With the step's parameters a and b, and its side input z.
enum class PostKind : std::uint8_t {
  scale,         // a x
  bias,          // x + bias
  add,           // x + a z
  mul,           // x z
  linear,        // a x + b
  amax,          // x; the largest |x| is an output
  relu,          // The clamps, to [a, b].
  relu6,         //
  clipped_relu,  //
  band_pass,     //
  leaky_relu,    // a x below 0
  elu,           // a (exp(x) - 1) below 0
  sigmoid,
  tanh,
  gelu,
  gelu_tanh,
  swish,  // x sigmoid(a x)
};

struct PostStep {
  PostKind kind = PostKind::scale;
  double a = 1;
  double b = 0;
  std::size_t tensor = 0;  // Index into Operator::tensors(), if it has one.

  bool has_side_input() const { return kind >= PostKind::bias && kind <= PostKind::mul; }
  bool has_tensor() const { return has_side_input() || kind == PostKind::amax; }
  bool is_activation() const { return kind >= PostKind::relu; }
  bool is_clamp() const { return kind >= PostKind::relu && kind <= PostKind::band_pass; }
  bool is_transcendental() const { return kind >= PostKind::elu; }
  // The size of input at which it shows its shape; 0 if it looks the same at every size.
  double reach() const;
  const std::string& name() const;
  std::string to_string() const;
};

struct Post {
  std::vector<PostStep> steps;

  // Its tensors are numbered from `first_tensor`. Throws InputError.
  static Post parse(const std::optional<std::string>& text, std::size_t first_tensor = 3);
  static std::string random_text(Dice& dice);
  static std::string random_activation(Dice& dice);

  bool empty() const { return steps.empty(); }
  bool has(PostKind kind) const;
  // ",post=..." or nothing.
  std::string attribute() const;
};

// A chain as fixed epilogues spell it:
//   amax_of(activation(alpha sum + beta z + bias)) out_scale
struct AffinePost {
  double alpha = 1;
  std::optional<PostStep> add;  // Its `a` is beta.
  std::optional<PostStep> bias;
  std::optional<PostStep> activation;
  std::optional<PostStep> amax;
  double out_scale = 1;

  // Throws Unsupported, naming the step that `library` has no place for.
  static AffinePost of(const Post& post, std::string_view library);
};

}  // namespace dnnbench
