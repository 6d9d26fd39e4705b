// What the families with `lengths=` share.
#pragma once

#include "ops/fields.h"
#include "ops/formula.h"

namespace dnnbench {

// Throws InputError unless lengths can be listed for so many items, and stored in i32.
void require_listable(std::int64_t batch, std::int64_t longest);

// An entry is LAST or BEFORE:LAST.
struct LengthEntry {
  std::optional<std::string> before;
  std::string last;
};

// One per item, or none for "ragged" and without the attribute. Throws InputError.
std::vector<LengthEntry> length_entries(const std::optional<std::string>& text, std::int64_t batch);

// ",lengths=..." or nothing.
std::string lengths_attribute(bool ragged, const Strings& entries);

// It follows from the sizes alone, so that a problem's string says all. The first of several items
// is the longest, as in a padded batch.
std::int64_t ragged_length(std::int64_t item, std::int64_t batch, std::int64_t least,
                           std::int64_t most);

TensorSpec lengths_input(std::string name, std::int64_t batch,
                         const std::function<std::int64_t(std::int64_t item)>& length);

}  // namespace dnnbench
