#pragma once

#include "check/exam.h"

namespace dnnbench {

// Integer and real probes, with the bound of the sums carried through any fused steps.
std::unique_ptr<Exam> make_product_exam(const Product& op, const CheckOptions& options,
                                        std::int64_t device_room);

}  // namespace dnnbench
