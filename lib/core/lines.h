// Cuts a stream of text into lines, as editors, terminals and web pages leave them.
#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <string>

namespace dnnbench {

// A line of a file. The name outlives the reading.
struct Place {
  std::string_view file;
  std::int64_t line = 0;

  std::string text() const;
};

using LineHandler = std::function<void(std::string_view line, const Place& place)>;

// Throws InputError for UTF-16, binary data and lines over 1 MiB.
class LineSplitter {
 public:
  LineSplitter(std::string_view file, LineHandler handle)
      : place_{file}, handle_(std::move(handle)) {}

  void feed(std::string_view chunk);
  // Hands over a last line that has no end.
  void finish();

 private:
  void append_with_plain_ends(std::string_view chunk);
  void hand_over(std::string_view line);

  Place place_;
  LineHandler handle_;
  std::string pending_;
  bool after_return_ = false;
};

void for_each_line(std::istream& input, std::string_view file, LineHandler handle);

}  // namespace dnnbench
