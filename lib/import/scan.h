// Small steps of reading a record. Those that can fail throw InputError.
#pragma once

#include <initializer_list>

#include "core/error.h"
#include "core/tensor.h"
#include "core/text.h"

namespace dnnbench {

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What follows the first `mark`; empty without one.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string_view::npos ? std::string_view{} : text.substr(at + mark.size());
}

// What precedes the first of these characters.
inline std::string_view until(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

// The identifier that ends the text, after any prefix that a logger has added.
std::string_view last_identifier(std::string_view text);
Strings words_of(std::string_view text);
bool is_among(std::string_view word, std::initializer_list<std::string_view> words);

// Sizes are small enough for a sum of two products to fit.
inline constexpr std::int64_t kLargestLoggedSize = (std::int64_t{1} << 31) - 1;
std::int64_t size_in(std::string_view text);
Dims sizes_in(std::string_view text, char separator, std::int64_t most = kLargestLoggedSize);
Dims strides_in(std::string_view text, char separator);
// As the f32 that the library computes with.
float real_in(std::string_view text);

using Spellings = std::initializer_list<std::pair<std::string_view, std::string_view>>;
// Our word for a library's; `what` names it if there is none.
std::string translated(std::string_view word, std::string_view what, Spellings spellings);

[[noreturn]] void cut_short(std::string_view missing);
// "WHAT cannot be expressed".
[[noreturn]] void inexpressible(std::string_view what);

}  // namespace dnnbench
