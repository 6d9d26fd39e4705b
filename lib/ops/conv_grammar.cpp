#include <algorithm>
#include <span>

#include "ops/conv.h"

namespace dnnbench {
namespace {

using Size = std::optional<std::int64_t>;

// What the user wrote, before defaults are applied.
struct Written {
  explicit Written(Fields& fields)
      : c(fields.size('c')),
        d(fields.size('d')),
        h(fields.size('h')),
        w(fields.size('w')),
        k(fields.size('k')),
        t(fields.size('t')),
        r(fields.size('r')),
        s(fields.size('s')),
        g(fields.size('g')),
        p(fields.size('p', 0)),
        q(fields.size('q', 0)),
        u(fields.size('u')),
        v(fields.size('v')),
        pad(fields.value("pad")),
        stride(fields.value("stride")),
        dilation(fields.value("dilation")),
        output_pad(fields.value("output-pad")),
        filter(fields.value("filter")) {}

  Size c, d, h, w, k, t, r, s, g, p, q, u, v;
  std::optional<std::string> pad, stride, dilation, output_pad, filter;
};

void reject_contradictions(const Written& given, bool transposed) {
  if (!given.c) throw InputError("c (channels) is missing; a shape looks like n32c64h56w56");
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
  if (given.output_pad && !transposed) throw InputError("'output-pad=' needs 'transposed'");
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
          "the filter spans {} cells, but {}={} with its padding has only {}; "
          "shrink the filter or add padding",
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

void set_axes(Conv& conv, const Written& given) {
  const std::size_t rank = conv.rank;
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
    ConvAxis& axis = conv.axes[index];
    axis.taps = taps[index];
    axis.stride = strides[i];
    axis.dilation = dilations[i];
    checked_product(axis.taps, axis.dilation);
    set_padding(axis, pads[i], inputs[index], output_pads[i], conv.transposed);
    set_sizes(axis, "dhw"[index], inputs[index], output_pads[i], conv.transposed);
  }
}

// One value if all axes agree, and otherwise all of them.
template <class Spell>
std::string spell_axes(const Conv& conv, Spell spell) {
  Strings values;
  for (const ConvAxis& axis : std::span(conv.axes).last(conv.rank)) values.push_back(spell(axis));
  const bool uniform = std::ranges::count(values, values.front()) == std::ssize(values);
  return uniform ? values.front() : join(values, "x");
}

}  // namespace

OperatorPtr Conv::parse(Fields& fields) {
  auto conv = std::make_shared<Conv>();
  conv->batch = fields.batch('n');
  conv->types = fields.precision();
  const std::string layout = fields.layout(looks_like_layout);
  conv->pass = static_cast<ConvPass>(fields.pass(passes()));
  conv->flip = fields.flag("flip");
  conv->transposed = fields.flag("transposed");
  conv->post = Post::parse(fields.value("post"));
  const Written given(fields);
  fields.finish();
  reject_contradictions(given, conv->transposed);
  if (conv->computed() == kFilter && conv->post.has(PostKind::bias))
    throw InputError("a filter gradient has no channels for post=bias");

  const std::int64_t inputs = given.c.value_or(1);
  const std::int64_t outputs = given.k.value_or(inputs);
  conv->groups = given.g.value_or(1);
  for (const auto& [letter, channels] : {std::pair{'c', inputs}, std::pair{'k', outputs}}) {
    if (channels % conv->groups != 0) {
      throw InputError("{0}={1} does not split into g={2} equal groups; try {0}={3}", letter,
                       channels, conv->groups, round_up(channels, conv->groups));
    }
  }
  conv->image_channels = conv->transposed ? outputs : inputs;
  conv->feature_channels = conv->transposed ? inputs : outputs;
  conv->rank = 1 + (given.h ? 1U : 0U) + (given.d ? 1U : 0U);
  set_axes(*conv, given);
  conv->activation_order = AxisOrder::parse(layout, axis_letters("nc", conv->rank));
  if (given.filter)
    conv->filter_order = AxisOrder::parse(*given.filter, axis_letters("oi", conv->rank));
  conv->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return conv;
}

std::string Conv::spec() const {
  const auto lettered = [&](std::string_view letters, std::int64_t ConvAxis::* size) {
    std::string text;
    for (std::size_t i = 3 - rank; i < 3; ++i)
      text += fmt::format("{}{}", letters[i], axes[i].*size);
    return text;
  };
  std::string shape =
      fmt::format("n{}c{}{}k{}{}", batch, transposed ? feature_channels : image_channels,
                  lettered("dhw", transposed ? &ConvAxis::feature : &ConvAxis::image),
                  transposed ? image_channels : feature_channels, lettered("trs", &ConvAxis::taps));
  if (groups > 1) shape += fmt::format("g{}", groups);

  std::string attributes;
  const auto add = [&](std::string_view letter, std::string_view key, std::string_view neutral,
                       auto spell) {
    const std::string text = spell_axes(*this, spell);
    if (text == neutral) return;
    if (!letter.empty() && text.find_first_of("x:") == std::string::npos) {
      shape.append(letter).append(text);
    } else {
      attributes += fmt::format(",{}={}", key, text);
    }
  };
  add("p", "pad", "0", [](const ConvAxis& axis) {
    return axis.pad_begin == axis.pad_end ? std::to_string(axis.pad_begin)
                                          : fmt::format("{}:{}", axis.pad_begin, axis.pad_end);
  });
  add("u", "stride", "1", [](const ConvAxis& axis) { return std::to_string(axis.stride); });
  add("", "dilation", "1", [](const ConvAxis& axis) { return std::to_string(axis.dilation); });
  if (flip) attributes += ",flip";
  if (transposed) {
    attributes += ",transposed";
    add("", "output-pad", "0",
        [](const ConvAxis& axis) { return std::to_string(output_pad(axis)); });
  }
  if (filter_order) attributes += ",filter=" + filter_order->to_string();
  return fmt::format("{},{},{},{}{}", shape, dnnbench::to_string(types),
                     activation_order.to_string(), passes()[static_cast<std::size_t>(pass)],
                     attributes + post.attribute());
}

}  // namespace dnnbench
