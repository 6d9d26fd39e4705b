#include "check/exam.h"

#include "check/formula_exam.h"
#include "check/product_exam.h"

namespace dnnbench {

std::unique_ptr<Exam> make_exam(const Operator& op, const CheckOptions& options,
                                std::int64_t device_room) {
  if (const auto* product = dynamic_cast<const Product*>(&op))
    return make_product_exam(*product, options, device_room);
  return make_formula_exam(dynamic_cast<const Formula&>(op), options);
}

Tolerance slack_tolerance(DataType type) {
  // Hardware may flush what underflows on the way.
  return {.per_magnitude = 1,
          .least = 16 * format_of(widened(type)).smallest_normal,
          .roundoff = unit_roundoff(type),
          .smallest_normal = format_of(type).smallest_normal,
          .largest = format_of(type).largest};
}

void CriteriaCache::clear_if_large() {
  std::int64_t elements = 0;
  for (const auto& [key, criteria] : known_) {
    for (const Criterion& output : criteria.outputs) elements += output.expectation->count;
  }
  if (elements > kFewElements) known_.clear();
}

void CriteriaCache::make_room() {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 27;  // 2 GiB.
  std::int64_t elements = 0;
  // Every algorithm asks in the same order, so what is kept must not take turns.
  std::erase_if(known_, [&](const auto& entry) {
    for (const Criterion& output : entry.second.outputs) elements += output.expectation->count;
    return elements > kMostElements;
  });
}

}  // namespace dnnbench
