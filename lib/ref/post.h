// Carries values, and bounds on their errors, through fused steps.
#pragma once

#include <functional>
#include <span>

#include "ops/post.h"
#include "ref/bounded.h"

namespace dnnbench {

struct PostErrors {
  Roundoffs roundoffs;
  double addend = 0;  // Of a bias or side input from which a library starts its sum.
};

// A stretch of elements on its way through the chain.
struct Carried {
  std::span<double> values;
  std::span<double> slack;
};

// `side` is the step's side input for these elements, if it has one.
void carry_step(const PostStep& step, const PostErrors& errors, const double* side, Carried data);

// Multiplies gradients by an activation's derivative at `inputs`. Their slack comes in as that of
// the inputs.
void carry_back(const PostStep& step, const Roundoffs& errors, const double* inputs,
                Carried gradients);

// Every step, and then the saturation of an 8-bit or integer output. `visit` is called before each
// step that has a tensor, and returns its side input.
void carry_chain(const Post& post, DataType output, PostErrors errors, Carried data,
                 const std::function<const double*(const PostStep&)>& visit);

}  // namespace dnnbench
