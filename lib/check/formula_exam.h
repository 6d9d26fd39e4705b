#pragma once

#include "check/exam.h"
#include "ops/formula.h"

namespace dnnbench {

// The operator's own scenarios, judged by the bounds that its reference derives.
std::unique_ptr<Exam> make_formula_exam(const Formula& op, const CheckOptions& options);

}  // namespace dnnbench
