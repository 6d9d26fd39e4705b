#include "import/onednn_descriptor.h"

#include <algorithm>
#include <charconv>

namespace dnnbench {

std::string_view without_name(std::string_view text) {
  text = until(text, "n");
  return text.substr(0, text.size() - (text.ends_with('_') ? 1 : 0));
}

std::string name_in_descriptor(std::string_view text) {
  std::string name(after(text, "n"));
  std::erase(name, '"');
  std::ranges::replace(name, ',', '_');
  return name;
}

KeyedDescriptor::KeyedDescriptor(std::string_view text) {
  for (std::string_view rest = without_name(text); !rest.empty();) {
    const std::string_view key = rest.substr(0, rest.find_first_not_of("abcdefghiklmopstw"));
    const std::string_view number = rest.substr(key.size());
    double value = 0;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
    if (key.empty() || error != std::errc{})
      throw InputError("cannot read the descriptor from {} on", quote(rest));
    rest = number.substr(static_cast<std::size_t>(end - number.data()));
    values_[std::string(key)] = number.substr(0, number.size() - rest.size());
    if (rest.starts_with('_')) rest.remove_prefix(1);
  }
}

void KeyedDescriptor::allow(std::initializer_list<std::string_view> keys,
                            std::string_view spatial_keys) const {
  for (const auto& [key, value] : values_) {
    const bool spatial =
        key.size() == 2 && has(spatial_keys, key.substr(0, 1)) && has("dhw", key.substr(1));
    if (!spatial && !is_among(key, keys))
      throw InputError("this descriptor has no key {}", quote(key));
  }
}

std::int64_t KeyedDescriptor::size(const std::string& key,
                                   std::optional<std::int64_t> otherwise) const {
  if (!gives(key) && !otherwise) throw InputError("the descriptor lacks {}", key);
  if (gives(key) && values_.at(key).starts_with('-') && key.starts_with('p'))
    inexpressible("negative padding");
  return gives(key) ? size_in(values_.at(key)) : otherwise.value_or(0);
}

float KeyedDescriptor::real(const std::string& key, float otherwise) const {
  return gives(key) ? real_in(values_.at(key)) : otherwise;
}

std::string KeyedDescriptor::axes() const {
  std::string given;
  for (const char axis : {'d', 'h', 'w'}) {
    const auto differs = [&](char first) {
      const std::int64_t neutral = first == 's' ? 1 : 0;
      return size({first, axis}, neutral) != neutral;
    };
    if (std::ranges::any_of(std::string_view("iokspd"), differs)) given += axis;
  }
  if (is_among(given, {"dh", "dw"}))
    throw InputError("a descriptor with a depth needs all three axes, or no other");
  if (given == "d") return "ddd";
  return given == "h" ? "hh" : given;
}

Dims KeyedDescriptor::spatial_input() const {
  Dims sizes;
  for (const char axis : axes()) sizes.push_back(size({'i', axis}));
  return sizes;
}

Sliding KeyedDescriptor::window(bool transposed) const {
  Sliding window{.input = spatial_input(), .transposed = transposed};
  if (window.input.empty()) throw InputError("the descriptor lacks ih");
  for (const char axis : axes()) {
    const std::int64_t input = size({'i', axis});
    const std::int64_t taps = window.taps.emplace_back(size({'k', axis}));
    const std::int64_t stride = window.stride.emplace_back(size({'s', axis}, 1));
    const std::int64_t extent =
        (taps - 1) * window.dilation.emplace_back(size({'d', axis}, 0) + 1) + 1;
    std::int64_t pad = size({'p', axis}, 0);
    std::int64_t output = size({'o', axis}, 0);
    if (stride == 0) throw InputError("a stride of 0 is not valid");
    if (output == 0) {
      output = transposed ? (input - 1) * stride + extent - 2 * pad
                          : (input - extent + 2 * pad) / stride + 1;
    } else if (!gives({'p', axis})) {
      pad =
          (extent + (transposed ? (input - 1) * stride - output : (output - 1) * stride - input)) /
          2;
    }
    if (output < 1 || std::max(output, pad) > kLargestLoggedSize)
      throw InputError("its window leaves no valid output");
    window.pad_begin.push_back(pad);
    window.output.push_back(output);
  }
  return window;
}

}  // namespace dnnbench
