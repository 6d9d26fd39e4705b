#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/arithmetic.h"
#include "core/integer.h"
#include "core/text.h"

namespace dnnbench {

inline constexpr std::int64_t kLargestExtent = std::int64_t{1} << 40;

// Replacements for a problem's own values; empty ones replace nothing.
struct Overrides {
  std::string dtype;
  std::string layout;
  std::string pass;
  std::string batch;
};

// The grammar that all families share: a shape, then attributes after commas. A family
// takes the fields that it knows, and whatever is left over is an error.
class Fields {
 public:
  explicit Fields(std::string_view spec, Overrides overrides = {});

  std::optional<std::int64_t> size(char letter, std::int64_t least = 1);
  std::int64_t batch(char letter);
  std::optional<std::string> value(const std::string& key);
  bool flag(const std::string& word);
  Precision precision();
  // The position in `passes` of the one named; 0 by default.
  std::size_t pass(const Strings& passes);
  // The word for which `is_layout` holds, or "nchw".
  std::string layout(const std::function<bool(std::string_view)>& is_layout);

  // Throws if a field was not taken.
  void finish() const;

 private:
  void parse_shape(std::string_view shape);
  // Takes the one word that matches, and refuses two.
  std::optional<std::string> take_word(std::string_view what,
                                       const std::function<bool(std::string_view)>& matches);

  Overrides overrides_;
  std::map<char, std::string> sizes_;
  std::map<std::string, std::string> values_;
  Strings words_;
  Strings known_letters_;
  Strings known_attributes_;
};

// The canonical spelling of a pass or its alias.
std::string canonical_pass(std::string_view word);
// The type, then out= and acc= where they differ from their defaults.
std::string to_string(const Precision& precision);

}  // namespace dnnbench
