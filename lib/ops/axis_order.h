#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace dnnbench {

// A storage order such as nhwc, nchw32 or oihw.
struct AxisOrder {
  std::string letters;
  std::int64_t block = 1;

  // `axes` lists the logical axes. In `word`, "hw" stands for all spatial axes at any rank.
  static AxisOrder parse(std::string_view word, std::string_view axes);

  std::string to_string() const;
  Layout apply(Dims shape, std::string_view axes) const;
};

// True for words that a user can only have meant as a layout of activations.
bool looks_like_layout(std::string_view word);

// `leading`, then "w", "hw" or "dhw".
std::string axis_letters(std::string_view leading, std::size_t spatial_rank);

}  // namespace dnnbench
