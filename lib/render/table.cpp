#include "render/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "render/summary.h"

namespace dnnbench {
std::string Palette::operator()(Colour colour, std::string_view text) const {
  const std::string plain = printable(text);
  return enabled_ && colour != Colour::none
             ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), plain)
             : plain;
}

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    rows_.front().cells.emplace_back(heading.substr(right_aligned_.back() ? 1 : 0), Colour::dim);
  }
}

void Table::add(std::vector<Cell> cells, std::vector<std::string> details) {
  cells.resize(right_aligned_.size());
  rows_.push_back({std::move(cells), std::move(details)});
}

std::string Table::render(const Palette& palette) const {
  if (rows_.size() == 1) return {};
  std::vector<std::size_t> widths(right_aligned_.size());
  for (std::size_t column = 0; column < widths.size(); ++column) {
    const auto width = [&](const Row& row) { return row.cells[column].text.size(); };
    for (std::size_t row = 1; row < rows_.size(); ++row)
      widths[column] = std::max(widths[column], width(rows_[row]));
    if (widths[column] > 0) widths[column] = std::max(widths[column], width(rows_.front()));
  }
  std::string text;
  for (const Row& row : rows_) {
    std::size_t blanks = 0;  // Held back, so that no line ends in them.
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const Cell& cell = row.cells[column];
      const std::size_t padding = widths[column] - cell.text.size();
      blanks += 2 + (right_aligned_[column] ? padding : 0);
      if (!cell.text.empty())
        text.append(std::exchange(blanks, 0), ' ').append(palette(cell.colour, cell.text));
      blanks += right_aligned_[column] ? 0 : padding;
    }
    text += '\n';
    for (const std::string& detail : row.details) text += "      " + printable(detail) + "\n";
  }
  return text;
}

}  // namespace dnnbench
