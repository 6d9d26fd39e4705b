#include "ops/conv.h"

namespace dnnbench {

OperatorPtr Conv::parse(Fields& fields) {
  auto conv = std::make_shared<Conv>();
  conv->batch = fields.batch('n');
  conv->types = fields.precision();
  const std::string layout = fields.layout(looks_like_layout);
  conv->pass = static_cast<ConvPass>(fields.pass(passes()));
  conv->flip = fields.flag("flip");
  conv->transposed = fields.flag("transposed");
  conv->post = Post::parse(fields.value("post"));
  const std::int64_t inputs = fields.required_size('c', "channels");
  const std::int64_t outputs = fields.size('k').value_or(inputs);
  conv->groups = fields.size('g').value_or(1);
  WindowText given(fields);
  given.dilation = fields.value("dilation");
  given.output_pad = fields.value("output-pad");
  given.transposed = conv->transposed;
  const std::optional<std::string> filter = fields.value("filter");
  fields.finish();

  if (conv->computed() == kFilter && conv->post.has(PostKind::bias))
    throw InputError("a filter gradient has no channels for post=bias");
  for (const auto& [letter, channels] : {std::pair{'c', inputs}, std::pair{'k', outputs}}) {
    if (channels % conv->groups != 0) {
      throw InputError("{0}={1} does not split into g={2} equal groups; try {0}={3}", letter,
                       channels, conv->groups, round_up(channels, conv->groups));
    }
  }
  conv->image_channels = conv->transposed ? outputs : inputs;
  conv->feature_channels = conv->transposed ? inputs : outputs;
  conv->set_axes(given);
  conv->activation_order = AxisOrder::parse(layout, axis_letters("nc", conv->rank));
  if (filter) conv->filter_order = AxisOrder::parse(*filter, axis_letters("oi", conv->rank));
  conv->tensors();  // Rejects sizes that overflow, and channels that do not fill their blocks.
  return conv;
}

std::string Conv::spec() const {
  std::string shape =
      fmt::format("n{}c{}{}k{}{}", batch, transposed ? feature_channels : image_channels,
                  lettered("dhw", transposed ? &ConvAxis::feature : &ConvAxis::image),
                  transposed ? image_channels : feature_channels, lettered("trs", &ConvAxis::taps));
  if (groups > 1) shape += fmt::format("g{}", groups);

  std::string attributes;
  spell_steps(shape, attributes);
  const auto add = [&](std::string_view key, std::string_view neutral, auto size) {
    const std::string text =
        spell_axes([&](const ConvAxis& axis) { return std::to_string(size(axis)); });
    if (text != neutral) attributes += fmt::format(",{}={}", key, text);
  };
  add("dilation", "1", [](const ConvAxis& axis) { return axis.dilation; });
  if (flip) attributes += ",flip";
  if (transposed) {
    attributes += ",transposed";
    add("output-pad", "0", output_pad);
  }
  if (filter_order) attributes += ",filter=" + filter_order->to_string();
  return fmt::format("{},{},{},{}{}", shape, dnnbench::to_string(types),
                     activation_order.to_string(), passes()[static_cast<std::size_t>(pass)],
                     attributes + post.attribute());
}

}  // namespace dnnbench
