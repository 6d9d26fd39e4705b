#include "ref/bounded.h"

#include <algorithm>

#include "core/parallel.h"

namespace dnnbench {

Memory Assignment::input(std::size_t position) const {
  return position < specs.size() ? dense_copy(inputs[position], specs[position].layout.shape)
                                 : nullptr;
}

BoundedTensors Assignment::outputs() const {
  BoundedTensors tensors(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const std::int64_t bytes = specs[i].layout.elements() * size_of(DataType::f64);
    if (specs[i].role == Role::output)
      tensors[i] = {allocate_scratch(bytes), allocate_scratch(bytes)};
  }
  return tensors;
}

BoundedTensors Assignment::outputs(double slack) const {
  BoundedTensors tensors = outputs();
  for (std::size_t i = 0; i < specs.size(); ++i) {
    parallel_ranges(tensors[i].values ? specs[i].layout.elements() : 0, 1 << 16,
                    [&](std::int64_t begin, std::int64_t end) {
                      std::fill(as<double>(tensors[i].values) + begin,
                                as<double>(tensors[i].values) + end, 0);
                      std::fill(as<double>(tensors[i].slack) + begin,
                                as<double>(tensors[i].slack) + end, slack);
                    });
  }
  return tensors;
}

Memory dense_copy(const Values& values, const Dims& shape) {
  Memory copy = allocate_scratch(volume(shape) * size_of(DataType::f64));
  values.write(copy.get(), DataType::f64, Layout::row_major(shape));
  return copy;
}

void require_agreement(double fast, double plain, double allowed) {
  if (fast == plain || std::abs(fast - plain) <= allowed) return;
  throw Error(
      "the reference fails its own check: BLAS gave {} where the plain definition gives {}. "
      "This BLAS build may miscompute on this processor; try OPENBLAS_CORETYPE=Haswell",
      fast, plain);
}

}  // namespace dnnbench
