#include "core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/integer.h"

namespace dnnbench {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n\f\v";
  const std::size_t begin = text.find_first_not_of(kBlank);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kBlank) - begin + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (;;) {
    const std::size_t end = text.find(separator);
    pieces.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  std::string result = "'";
  for (const char letter : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(letter);
    result += std::iscntrl(byte) != 0 ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

std::string shell_word(std::string_view word) {
  const auto harmless = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=,./:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, harmless)) return std::string(word);
  std::string result = "'";
  for (const char letter : word) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string suggest(std::string_view word, const Strings& valid) {
  std::size_t least = std::min<std::size_t>(word.size() / 2, 2) + 1;
  Strings closest;
  for (const std::string& candidate : valid) {
    const std::size_t distance = edit_distance(word.substr(0, 64), candidate);
    if (distance < least) closest.clear();
    if (distance < least || (distance == least && !closest.empty())) {
      closest.push_back(quote(candidate));
      least = distance;
    }
  }
  if (!closest.empty()) return fmt::format("did you mean {}?", join(closest, " or "));
  return fmt::format("valid are {}", join(valid, ", "));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t least,
                           std::int64_t most) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most) {
    throw InputError("{} must be a whole number from {} to {}, not {}", what, least, most,
                     quote(text));
  }
  return value;
}

double parse_real(std::string_view text, std::string_view what) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool in_range = value == 0 || (std::abs(value) >= 1e-30 && std::abs(value) <= 1e30);
  if (error != std::errc{} || end != text.data() + text.size() || !in_range) {
    throw InputError("{} must be 0 or a number of size 1e-30 to 1e30, not {}", what, quote(text));
  }
  return value + 0.0;  // No -0.
}

std::int64_t parse_bytes(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string unit =
      lower_case(trim(text.substr(static_cast<std::size_t>(end - text.data()))));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string_view rest = unit.empty() ? "" : std::string_view(unit).substr(1);
  const bool known = power <= 4 && (rest.empty() || (power > 0 && (rest == "b" || rest == "ib")));
  if (known) value *= std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(power));
  if (error != std::errc{} || !known || !(value >= 0) ||
      value > static_cast<double>(kLargestSize)) {
    throw InputError("{} is not a size; write it like 0, 512MiB or 4GiB", quote(text));
  }
  return std::llround(value);
}

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  while (value >= 1024) {
    value /= 1024;
    ++unit;
  }
  return fmt::format("{:.1f} {}", value, kUnits.at(unit));
}

std::string format_duration(double microseconds) {
  const auto scaled = [](double value, std::string_view unit) {
    return fmt::format("{:.{}f} {}", value, value < 100 ? 2 : 1, unit);
  };
  if (microseconds < 1e3) return scaled(microseconds, "us");
  return microseconds < 1e6 ? scaled(microseconds / 1e3, "ms") : scaled(microseconds / 1e6, "s");
}

void add_missing(Strings& list, const Strings& more) {
  for (const std::string& one : more) {
    if (std::ranges::count(list, one) == 0) list.push_back(one);
  }
}

}  // namespace dnnbench
