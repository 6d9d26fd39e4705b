#include "core/lines.h"

#include <numeric>
#include <vector>

#include "core/error.h"

namespace dnnbench {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;

// Editors and web pages add byte-order marks, zero-width spaces and no-break spaces, and
// terminals add colours.
std::string without_invisible(std::string_view line) {
  std::string visible;
  while (!line.empty()) {
    if (line.starts_with("\xef\xbb\xbf") || line.starts_with("\xe2\x80\x8b")) {
      line.remove_prefix(3);
    } else if (line.starts_with("\x1b[")) {
      line.remove_prefix(std::min(line.find_first_not_of("0123456789;?", 2), line.size() - 1) + 1);
    } else {
      const bool space = line.starts_with("\xc2\xa0");
      visible += space ? ' ' : line.front();
      line.remove_prefix(space ? 2 : 1);
    }
  }
  return visible;
}

bool is_plain(std::string_view line) {
  return (std::reduce(line.begin(), line.end(), char{}, std::bit_or<char>{}) & 0x80) == 0 &&
         line.find('\x1b') == std::string_view::npos;
}

}  // namespace

std::string Place::text() const { return fmt::format("{}:{}", file, line); }

void LineSplitter::append_with_plain_ends(std::string_view chunk) {
  while (!chunk.empty()) {
    if (std::exchange(after_return_, false) && chunk.front() == '\n') chunk.remove_prefix(1);
    const std::size_t end = chunk.find('\r');
    pending_ += chunk.substr(0, end);
    if (end == std::string_view::npos) return;
    pending_ += '\n';
    after_return_ = true;
    chunk.remove_prefix(end + 1);
  }
}

void LineSplitter::feed(std::string_view chunk) {
  // Further on, a log may hold anything.
  if (place_.line == 0 && chunk.substr(0, 256).find('\0') != std::string_view::npos)
    throw InputError("{}: the file is UTF-16, compressed or binary; give it as UTF-8 text",
                     place_.file);
  append_with_plain_ends(chunk);
  std::string_view rest = pending_;
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
    hand_over(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  if (rest.size() > kLongestLine) hand_over(rest);
  pending_.erase(0, pending_.size() - rest.size());
}

void LineSplitter::finish() {
  if (!pending_.empty()) hand_over(std::exchange(pending_, {}));
}

void LineSplitter::hand_over(std::string_view line) {
  ++place_.line;
  if (line.size() > kLongestLine)
    throw InputError("{}: the line is longer than 1 MiB", place_.text());
  is_plain(line) ? handle_(line, place_) : handle_(without_invisible(line), place_);
}

void for_each_line(std::istream& input, std::string_view file, LineHandler handle) {
  LineSplitter splitter(file, std::move(handle));
  std::vector<char> chunk(1 << 16);
  while (input.read(chunk.data(), std::ssize(chunk)).gcount() > 0)
    splitter.feed({chunk.data(), static_cast<std::size_t>(input.gcount())});
  if (input.bad()) throw InputError("cannot read {}", file);
  splitter.finish();
}

}  // namespace dnnbench
