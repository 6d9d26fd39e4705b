// The keyed descriptors that benchdnn reads and oneDNN's log prints, such as
// mb2ic3ih8oc4kh3n"name".
#pragma once

#include "import/calls.h"

namespace dnnbench {

// Everything here throws InputError.
class KeyedDescriptor {
 public:
  explicit KeyedDescriptor(std::string_view text);

  // Fails for a key that is not among these words, or spatial with one of these first letters.
  void allow(std::initializer_list<std::string_view> keys, std::string_view spatial_keys) const;
  bool gives(const std::string& key) const { return values_.contains(key); }
  std::int64_t size(const std::string& key, std::optional<std::int64_t> otherwise = {}) const;
  float real(const std::string& key, float otherwise) const;

  // The input's spatial sizes alone, for a primitive without a window.
  Dims spatial_input() const;
  // With what is left out deduced as benchdnn does.
  Sliding window(bool transposed) const;

 private:
  // For each axis, the letter of the keys that describe it.
  std::string axes() const;

  std::map<std::string, std::string> values_;
};

// A descriptor's name, as one of ours; empty without one.
std::string name_in_descriptor(std::string_view text);
std::string_view without_name(std::string_view text);

}  // namespace dnnbench
