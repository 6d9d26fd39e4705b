#pragma once

#include <type_traits>

#include "ops/operator.h"

namespace dnnbench {

// Calls `body` with `op` as whichever of the families it is. Throws Unsupported if it is none.
template <class Family, class... Others, class Body>
std::invoke_result_t<Body, const Family&> as_one_of(const Operator& op, Body body) {
  if (const auto* family = dynamic_cast<const Family*>(&op)) return body(*family);
  if constexpr (sizeof...(Others) > 0) return as_one_of<Others...>(op, body);
  throw Unsupported("it has no {} algorithms", op.family());
}

}  // namespace dnnbench
