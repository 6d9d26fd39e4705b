#include "import/scan.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace dnnbench {

std::string_view last_identifier(std::string_view text) {
  std::size_t begin = text.size();
  const auto is_letter = [](unsigned char one) { return std::isalnum(one) != 0 || one == '_'; };
  while (begin > 0 && is_letter(static_cast<unsigned char>(text[begin - 1]))) --begin;
  return text.substr(begin);
}

Strings words_of(std::string_view text) {
  Strings words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size())))
    words.emplace_back(until(text, " \t"));
  return words;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::int64_t size_in(std::string_view text) {
  return parse_integer(trim(text), "a size", 0, kLargestLoggedSize);
}

Dims sizes_in(std::string_view text, char separator, std::int64_t most) {
  Dims sizes;
  if (trim(text).empty()) return sizes;
  for (const std::string& piece : split(text, separator))
    sizes.push_back(parse_integer(piece, "a size", 0, most));
  if (sizes.size() > 4096) inexpressible("a list of over 4096 sizes");
  return sizes;
}

Dims strides_in(std::string_view text, char separator) {
  return sizes_in(text, separator, kLargestSize);
}

float real_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || std::isnan(value))
    throw InputError("{} is not a number", quote(text));
  return std::abs(value) < 3e38 ? static_cast<float>(value)
                                : std::copysign(HUGE_VALF, value < 0 ? -1.0F : 1.0F);
}

std::string translated(std::string_view word, std::string_view what, Spellings spellings) {
  for (const auto& [theirs, ours] : spellings) {
    if (theirs == word) return std::string(ours);
  }
  inexpressible(fmt::format("the {} {}", what, quote(word)));
}

void cut_short(std::string_view missing) {
  throw InputError("the record is cut short: it lacks {}", missing);
}

void inexpressible(std::string_view what) { throw InputError("{} cannot be expressed", what); }

}  // namespace dnnbench
