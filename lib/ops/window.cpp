#include "ops/window.h"

#include <algorithm>
#include <span>

namespace dnnbench {
namespace {

using Size = WindowText::Size;

void reject_contradictions(const WindowText& given) {
  if (!given.h && !given.w)
    throw InputError("the input size is missing; give h, or w alone for 1-D");
  if (given.d && !given.h) throw InputError("d makes the problem 3-D, so it needs h too");
  if (given.t && !given.d) throw InputError("t is the filter's depth, so it needs d too");
  if (given.pad && (given.p || given.q)) {
    throw InputError("'{}' and 'pad=' both give the padding; keep one", given.p ? 'p' : 'q');
  }
  if (given.stride && (given.u || given.v)) {
    throw InputError("'{}' and 'stride=' both give the stride; keep one", given.u ? 'u' : 'v');
  }
  if (given.output_pad && !given.transposed) throw InputError("'output-pad=' needs 'transposed'");
  if (given.h) return;
  // Without a height, a value for it must either agree with the width's or be neutral.
  const auto one_axis = [](Size all, Size width, std::int64_t neutral, std::string_view letters) {
    if (all && width && all != width && all != neutral) {
      throw InputError("{}{} contradicts {}{}, since w without h is 1-D", letters[0], *all,
                       letters[1], *width);
    }
  };
  one_axis(given.r, given.s, 1, "rs");
  one_axis(given.p, given.q, 0, "pq");
  one_axis(given.u, given.v, 1, "uv");
}

Strings per_axis(const std::string& key, const std::string& text, std::size_t rank) {
  Strings values = split(text, 'x');
  if (values.size() == 1) values.assign(rank, std::string(values.front()));
  if (values.size() != rank) {
    throw InputError("{} has {} values, but the problem is {}-D", quote(key + "=" + text),
                     values.size(), rank);
  }
  return values;
}

Dims sizes_per_axis(const std::string& key, const std::string& text, std::size_t rank,
                    std::int64_t least) {
  Dims sizes;
  for (const std::string& value : per_axis(key, text, rank)) {
    sizes.push_back(parse_integer(value, key, least, kLargestExtent));
  }
  return sizes;
}

// Spells the shape letters' values as the attribute would, so that one parser reads both.
std::string letters_as_attribute(Size all, Size width, std::int64_t neutral, std::size_t rank) {
  Strings values(rank, std::to_string(all.value_or(neutral)));
  if (width) values.back() = std::to_string(*width);
  return join(values, "x");
}

// `input` is the size of the user's x along this axis.
void set_padding(ConvAxis& axis, const std::string& text, std::int64_t input,
                 std::int64_t output_pad, bool transposed) {
  const Strings modes{"valid", "full", "same", "same-lower"};
  if (text == "valid") return;
  if (text == "full") {
    axis.pad_begin = axis.pad_end = axis.window() - 1;
  } else if (text == "same" || text == "same-lower") {
    const std::int64_t excess =
        transposed ? axis.window() + output_pad - axis.stride
                   : (ceil_div(input, axis.stride) - 1) * axis.stride + axis.window() - input;
    if (transposed && excess < 0) {
      throw InputError("pad={} with this stride needs output-pad={}", text, output_pad - excess);
    }
    const std::int64_t total = std::max<std::int64_t>(excess, 0);
    axis.pad_begin = text == "same" ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else if (!text.empty() && text.front() >= 'a') {
    throw InputError("unknown padding {}; {}", quote(text), suggest(text, modes));
  } else {
    const std::size_t colon = text.find(':');
    axis.pad_begin = parse_integer(text.substr(0, colon), "pad", 0, kLargestExtent);
    axis.pad_end = parse_integer(text.substr(colon + 1), "pad", 0, kLargestExtent);
  }
}

void set_sizes(ConvAxis& axis, char letter, std::int64_t input, std::int64_t output_pad,
               bool transposed) {
  const std::int64_t padding = axis.pad_begin + axis.pad_end;
  if (!transposed) {
    if (input + padding < axis.window()) {
      throw InputError(
          "the window spans {} cells, but {}={} with its padding has only {}; "
          "shrink it or add padding",
          axis.window(), letter, input, input + padding);
    }
    axis.image = input;
    axis.feature = (input + padding - axis.window()) / axis.stride + 1;
    return;
  }
  if (output_pad >= axis.stride) {
    throw InputError("output-pad={} must be less than the stride, {}", output_pad, axis.stride);
  }
  axis.feature = input;
  axis.image = checked_product(input - 1, axis.stride) + axis.window() + output_pad - padding;
  if (axis.image < 1) {
    throw InputError("a padding of {} leaves no output along {}", padding, letter);
  }
}

}  // namespace

WindowText::WindowText(Fields& fields)
    : d(fields.size('d')),
      h(fields.size('h')),
      w(fields.size('w')),
      t(fields.size('t')),
      r(fields.size('r')),
      s(fields.size('s')),
      p(fields.size('p', 0)),
      q(fields.size('q', 0)),
      u(fields.size('u')),
      v(fields.size('v')),
      pad(fields.value("pad")),
      stride(fields.value("stride")) {}

void Window::set_axes(const WindowText& given) {
  reject_contradictions(given);
  rank = 1 + (given.h ? 1U : 0U) + (given.d ? 1U : 0U);
  const std::int64_t height = given.h.value_or(1);
  const std::int64_t rows = given.r.value_or(3);
  const Dims inputs{given.d.value_or(1), height, given.w.value_or(height)};
  const Dims taps{given.t.value_or(rows), rows, given.s.value_or(rows)};
  const Dims strides = sizes_per_axis(
      "stride", given.stride.value_or(letters_as_attribute(given.u, given.v, 1, rank)), rank, 1);
  const Dims dilations = sizes_per_axis("dilation", given.dilation.value_or("1"), rank, 1);
  const Dims output_pads = sizes_per_axis("output-pad", given.output_pad.value_or("0"), rank, 0);
  const Strings pads =
      per_axis("pad", given.pad.value_or(letters_as_attribute(given.p, given.q, 0, rank)), rank);
  for (std::size_t i = 0; i < rank; ++i) {
    const std::size_t index = 3 - rank + i;
    ConvAxis& axis = axes[index];
    axis.taps = taps[index];
    const bool has_stride = given.stride || given.u || (given.v && index == 2);
    axis.stride = given.tiles && !has_stride ? axis.taps : strides[i];
    axis.dilation = dilations[i];
    checked_product(axis.taps, axis.dilation);
    set_padding(axis, pads[i], inputs[index], output_pads[i], given.transposed);
    set_sizes(axis, "dhw"[index], inputs[index], output_pads[i], given.transposed);
  }
}

std::int64_t Window::total(std::int64_t ConvAxis::* size) const {
  return axes[0].*size * axes[1].*size * axes[2].*size;
}

Dims Window::each(std::int64_t ConvAxis::* size) const {
  Dims sizes;
  for (std::size_t axis = 3 - rank; axis < 3; ++axis) sizes.push_back(axes[axis].*size);
  return sizes;
}

std::string Window::lettered(std::string_view letters, std::int64_t ConvAxis::* size) const {
  std::string text;
  for (std::size_t i = 3 - rank; i < 3; ++i) text += fmt::format("{}{}", letters[i], axes[i].*size);
  return text;
}

std::string Window::spell_axes(const std::function<std::string(const ConvAxis&)>& spell) const {
  Strings values;
  for (const ConvAxis& axis : std::span(axes).last(rank)) values.push_back(spell(axis));
  const bool uniform = std::ranges::count(values, values.front()) == std::ssize(values);
  return uniform ? values.front() : join(values, "x");
}

void Window::spell_steps(std::string& shape, std::string& attributes, bool always_stride) const {
  const auto add = [&](char letter, std::string_view key, std::string_view neutral,
                       const std::string& text) {
    if (text == neutral) return;
    if (text.find_first_of("x:") == std::string::npos) {
      shape += letter + text;
    } else {
      attributes += fmt::format(",{}={}", key, text);
    }
  };
  add('p', "pad", "0", spell_axes([](const ConvAxis& axis) {
        return axis.pad_begin == axis.pad_end ? std::to_string(axis.pad_begin)
                                              : fmt::format("{}:{}", axis.pad_begin, axis.pad_end);
      }));
  add('u', "stride", always_stride ? "" : "1",
      spell_axes([](const ConvAxis& axis) { return std::to_string(axis.stride); }));
}

}  // namespace dnnbench
