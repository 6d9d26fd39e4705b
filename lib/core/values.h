#pragma once

#include <memory>
#include <vector>

#include "core/fill.h"
#include "core/tensor.h"

namespace dnnbench {

// The contents of an input tensor: generated, or given by the user.
struct Values {
  DataType type = DataType::f32;  // Every value is representable in this type.
  Fill fill;
  std::shared_ptr<const std::vector<double>> given;  // Row-major; replaces `fill` if set.

  double at(std::int64_t row_major_index) const;
  // `storage` is `type`, f32 or f64, and must hold every value that occurs.
  void write(void* data, DataType storage, const Layout& layout) const;
};

// The contents of each of an operator's tensors; entries for outputs are ignored.
using Inputs = std::vector<Values>;

}  // namespace dnnbench
