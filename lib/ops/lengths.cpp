#include "ops/lengths.h"

namespace dnnbench {

void require_listable(std::int64_t batch, std::int64_t longest) {
  constexpr std::int64_t kLargestBatch = 1 << 20;
  if (batch > kLargestBatch || longest > INT32_MAX)
    throw InputError("lengths allow a batch of up to {}, and sequences below 2^31", kLargestBatch);
}

std::vector<LengthEntry> length_entries(const std::optional<std::string>& text,
                                        std::int64_t batch) {
  std::vector<LengthEntry> entries;
  if (!text || text == "ragged") return entries;
  for (const std::string& piece : split(*text, 'x')) {
    const std::size_t colon = piece.find(':');
    entries.push_back(
        {colon == std::string::npos ? std::nullopt : std::optional(piece.substr(0, colon)),
         piece.substr(colon + 1)});
  }
  if (std::ssize(entries) != batch) {
    throw InputError("{} has {}, but the batch is {}; give one per item, or lengths=ragged",
                     quote("lengths=" + *text), counted(std::ssize(entries), "value"), batch);
  }
  return entries;
}

std::string lengths_attribute(bool ragged, const Strings& entries) {
  if (ragged) return ",lengths=ragged";
  return entries.empty() ? "" : ",lengths=" + join(entries, "x");
}

std::int64_t ragged_length(std::int64_t item, std::int64_t batch, std::int64_t least,
                           std::int64_t most) {
  const auto drawn =
      static_cast<std::int64_t>(derive_key(static_cast<std::uint64_t>(most), item) >> 1);
  return item == 0 && batch > 1 ? most : least + drawn % (most - least + 1);
}

TensorSpec lengths_input(std::string name, std::int64_t batch,
                         const std::function<std::int64_t(std::int64_t)>& length) {
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(batch));
  for (std::int64_t item = 0; item < batch; ++item)
    values.push_back(static_cast<double>(length(item)));
  return fixed_input(std::move(name), DataType::i32, "n", std::move(values));
}

}  // namespace dnnbench
