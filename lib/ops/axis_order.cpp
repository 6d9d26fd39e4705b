#include "ops/axis_order.h"

#include <algorithm>

#include "core/text.h"

namespace dnnbench {
namespace {

std::string_view without_digits(std::string_view word) {
  return word.substr(0, word.find_first_of("0123456789"));
}

}  // namespace

AxisOrder AxisOrder::parse(std::string_view word, std::string_view axes) {
  AxisOrder order{std::string(without_digits(word))};
  const std::string_view digits = word.substr(order.letters.size());
  const std::size_t spatial = order.letters.find("hw");
  if (spatial != std::string::npos && order.letters.size() == 4) {
    order.letters.replace(spatial, 2, axes.substr(2));
  }
  if (!std::ranges::is_permutation(order.letters, axes)) {
    throw InputError("the layout {} is not an order of the axes {}, such as {} or {}{}{}",
                     quote(word), axes, axes, axes[0], axes.substr(2), axes[1]);
  }
  if (!digits.empty()) {
    if (order.letters != axes || (digits != "4" && digits != "32")) {
      throw InputError("unknown blocked layout {}; valid are {}4 and {}32", quote(word), axes,
                       axes);
    }
    order.block = digits == "4" ? 4 : 32;
  }
  return order;
}

std::string AxisOrder::to_string() const {
  return block > 1 ? letters + std::to_string(block) : letters;
}

Layout AxisOrder::apply(Dims shape, std::string_view axes) const {
  if (shape[1] % block != 0) {
    throw InputError("the layout {} needs channels in multiples of {}, not {}; try {}", to_string(),
                     block, shape[1], round_up(shape[1], block));
  }
  return Layout::dense(std::move(shape), axes, letters, block);
}

bool looks_like_layout(std::string_view word) {
  const std::string_view letters = without_digits(word);
  return letters.size() >= 3 && letters.find_first_not_of("ncdhw") == std::string_view::npos;
}

std::string axis_letters(std::string_view leading, std::size_t spatial_rank) {
  return std::string(leading).append(std::string_view("dhw").substr(3 - spatial_rank));
}

}  // namespace dnnbench
