// A window that slides over an image, as convolution and pooling share it.
#pragma once

#include <array>

#include "ops/fields.h"

namespace dnnbench {

struct ConvAxis {
  std::int64_t image = 1;
  std::int64_t feature = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;

  std::int64_t window() const { return (taps - 1) * dilation + 1; }
};

// What the user wrote, before defaults are applied.
struct WindowText {
  using Size = std::optional<std::int64_t>;

  // Takes the letters, pad= and stride=.
  explicit WindowText(Fields& fields);

  Size d, h, w, t, r, s, p, q, u, v;
  std::optional<std::string> pad, stride, dilation, output_pad;
  bool transposed = false;  // The sizes are those of the feature map.
  bool tiles = false;       // The stride defaults to the window.
};

struct Window {
  std::size_t rank = 2;
  std::array<ConvAxis, 3> axes;  // Depth, height, width; those above the rank are trivial.

  // Throws InputError.
  void set_axes(const WindowText& given);

  // The product of a size over the spatial axes, such as total(&ConvAxis::taps).
  std::int64_t total(std::int64_t ConvAxis::* size) const;
  // A size for each axis within the rank.
  Dims each(std::int64_t ConvAxis::* size) const;

  // For example "h56w56".
  std::string lettered(std::string_view letters, std::int64_t ConvAxis::* size) const;
  // One value if all axes agree, and otherwise all of them.
  std::string spell_axes(const std::function<std::string(const ConvAxis&)>& spell) const;
  // Appends padding and stride to the shape where one letter says all, and else to the attributes.
  void spell_steps(std::string& shape, std::string& attributes, bool always_stride = false) const;
};

}  // namespace dnnbench
