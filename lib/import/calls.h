// Library calls in the terms that the formats share, and their problem strings. All of these throw
// InputError for what is inconsistent or cannot be expressed.
#pragma once

#include "import/harvest.h"
#include "import/scan.h"

namespace dnnbench {

// A tensor with its axes in logical order, and our name for its type.
struct Operand {
  std::string type;
  Dims dims;
  Dims strides;

  // `order` lists the axes from the outermost in memory to the innermost.
  static Operand dense(std::string type, Dims dims, const Dims& order);
  static Operand dense(std::string type, Dims dims, bool channels_last = false);
  bool is_stored_as(const Dims& order) const;
  Operand transposed() const;  // In its last two axes.
  Dims spatial() const;
  std::int64_t elements() const;
};

// The pieces that are not empty, as "FAMILY SHAPE,ATTRIBUTE,...".
std::string problem_line(std::string_view family, Strings pieces);
inline std::string if_set(bool set, std::string word) { return set ? std::move(word) : ""; }
// "post=A+B", from the steps that are not empty.
std::string post_text(Strings steps);
// The steps that turn sums into `alpha` times them plus `beta` times a side input.
Strings blend_steps(float alpha, float beta);
// Of a product of `a` and `b`. `sums` is the type of its accumulator, if known.
std::string types_text(const std::string& a, const std::string& b, const std::string& output,
                       const std::string& sums, bool tf32);

// "n2c3h8w8"; two axes get a width of 1.
std::string image_shape(const Dims& dims);
// The one dense order of these images, such as "nhwc".
std::string layout_of(const std::vector<Operand>& images);
// The order's axes as letters.
std::string layout_text(const Dims& order, std::string_view leading = "nc");

// A window along each spatial axis. Without `pad_end` the output's size gives it, and without
// `output` it goes unchecked.
struct Sliding {
  Dims input;
  Dims taps;
  Dims stride;
  Dims pad_begin;
  Dims pad_end;
  Dims dilation;  // 1 means none, as does an empty list.
  Dims output;
  bool transposed = false;

  // "r3s3,pad=...", to follow an image's shape.
  std::string text() const;
};

// Do not nest the window's braces in these: GCC 12 then frees it twice if a later member throws.
struct ConvCall {
  Operand x, w, y;   // Or their gradients.
  Sliding window;    // Its sizes are taken from the tensors.
  std::string pass;  // Empty if the log does not say.
  std::string sums;
  bool flip = false;
  bool tf32 = false;
  Strings post;
};
void add_conv(Reading& reading, ConvCall call);

// Matrices are the last two axes.
struct MatmulCall {
  Operand a, b, d;
  std::string sums;
  bool tf32 = false;
  Strings post;
  bool bias_per_row = false;
};
std::string matmul_line(MatmulCall call);

inline constexpr const char* kScalesNote = "scales are left out, since their values are not logged";
inline constexpr const char* kEpsNote = "a norm's eps is not logged, and imports as the default";

}  // namespace dnnbench
