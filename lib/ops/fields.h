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

// A type, pass or override that no problem of the family can take.
class Inapplicable : public InputError {
 public:
  using InputError::InputError;
};

// The grammar that all families share: a shape, then attributes after commas. A family
// takes the fields that it knows, and whatever is left over is an error.
class Fields {
 public:
  explicit Fields(std::string_view spec, Overrides overrides = {});

  bool sweeps_passes() const { return !overrides_.pass.empty(); }

  std::optional<std::int64_t> size(char letter, std::int64_t least = 1);
  // If it is missing, finish() says so.
  std::int64_t required_size(char letter, std::string_view meaning);
  std::int64_t batch(char letter);
  std::optional<std::string> value(const std::string& key);
  bool flag(const std::string& word);
  double real(const std::string& key, double otherwise, double least, double most);
  std::int64_t integer(const std::string& key, std::int64_t otherwise, std::int64_t least,
                       std::int64_t most);
  // Any type, with out= and acc=.
  Precision precision();
  // One type of 16 bits or more for every tensor.
  Precision float_precision();
  // Takes acc=.
  void accumulator(Precision& result);
  // Any type, with any other as out=.
  Precision conversion_precision();
  // The position in `passes` of the one named; 0 by default.
  std::size_t pass(const Strings& passes);
  // The word for which `is_layout` holds, or the first of the `usual` ones.
  std::string layout(const std::function<bool(std::string_view)>& is_layout,
                     const Strings& usual = {"nchw", "nhwc", "nchw4", "nchw32"});

  // Throws if a field was not taken.
  void finish() const;

 private:
  void parse_shape(std::string_view shape);
  Precision input_precision(std::int64_t least_bytes);
  // Takes the one word that matches, and refuses two.
  std::optional<std::string> take_word(std::string_view what,
                                       const std::function<bool(std::string_view)>& matches);

  Overrides overrides_;
  std::map<char, std::string> sizes_;
  std::map<std::string, std::string> values_;
  Strings words_;
  std::string missing_;
  Strings known_letters_;
  Strings known_attributes_;
};

// Underscores and hyphens mean the same in every word.
std::string hyphenated(std::string_view word);

// The canonical spelling of a pass or its alias.
std::string canonical_pass(std::string_view word);
// The type, then out= and acc= where they differ from their defaults.
std::string to_string(const Precision& precision);

}  // namespace dnnbench
