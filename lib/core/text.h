#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dnnbench {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// Pieces are trimmed, and empty ones kept.
Strings split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);
// Appends those that it does not hold yet.
void add_missing(Strings& list, const Strings& more);

// Quotes a user's text for a message: shortened, with control characters escaped.
std::string quote(std::string_view text);
// Quotes one word for a POSIX shell, if it needs that.
std::string shell_word(std::string_view word);
// "did you mean 'x'?" if a valid word is close to `word`, and otherwise the valid words.
std::string suggest(std::string_view word, const Strings& valid);
// "1 problem", "2 problems".
std::string counted(std::int64_t count, std::string_view noun);

// Throws InputError, naming `what`, unless `text` is a decimal number in [least, most].
std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t least,
                           std::int64_t most);
// Throws InputError, naming `what`, unless `text` is a decimal number that f32 can hold.
double parse_real(std::string_view text, std::string_view what);

// Reads sizes such as 4GiB, 1.5GB and 0.
std::int64_t parse_bytes(std::string_view text);
std::string format_bytes(std::int64_t bytes);
std::string format_duration(double microseconds);

}  // namespace dnnbench
