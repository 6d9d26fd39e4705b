#include "ref/bounded.h"

#include <algorithm>

#include "core/parallel.h"

namespace dnnbench {

BoundedTensor::BoundedTensor(std::int64_t count, double initial_slack)
    : values(allocate_scratch(count * size_of(DataType::f64))),
      slack(allocate_scratch(count * size_of(DataType::f64))) {
  parallel_ranges(count, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    std::fill(as<double>(values) + begin, as<double>(values) + end, 0);
    std::fill(as<double>(slack) + begin, as<double>(slack) + end, initial_slack);
  });
}

BoundedTensors blank_outputs(const std::vector<TensorSpec>& specs, double slack) {
  BoundedTensors outputs(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role == Role::output) outputs[i] = {specs[i].layout.elements(), slack};
  }
  return outputs;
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
