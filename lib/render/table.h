#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dnnbench {

enum class Colour : std::uint8_t { none = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

class Palette {
 public:
  explicit Palette(bool enabled) : enabled_(enabled) {}
  std::string operator()(Colour colour, std::string_view text) const;

 private:
  bool enabled_;
};

struct Cell {
  Cell(std::string words = {}, Colour tint = Colour::none) : text(std::move(words)), colour(tint) {}
  Cell(const char* words) : text(words) {}

  std::string text;
  Colour colour = Colour::none;
};

// Aligned columns, indented by two. A column whose cells are all empty is left out.
class Table {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit Table(const std::vector<std::string>& headings);

  // `details` are printed as further lines under the row.
  void add(std::vector<Cell> cells, std::vector<std::string> details = {});
  std::string render(const Palette& palette) const;

 private:
  struct Row {
    std::vector<Cell> cells;
    std::vector<std::string> details;
  };

  std::vector<bool> right_aligned_;
  std::vector<Row> rows_;
};

}  // namespace dnnbench
