// Descriptors of cuDNN's legacy API.
#pragma once

#include "cuda/cudnn_api.h"

namespace dnnbench::cuda {

template <class Struct>
std::shared_ptr<Struct> create(cudnnStatus_t (*make)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
  Struct* created = nullptr;
  check(make(&created));
  return {created, destroy};
}

// cuDNN accepts some sizes that have overflowed, so they are checked here.
std::vector<int> to_ints(const Dims& values);

std::shared_ptr<cudnnTensorStruct> tensor_descriptor(DataType type, const Layout& layout);
inline auto tensor_descriptor(const TensorSpec& spec) {
  return tensor_descriptor(spec.type, spec.layout);
}

std::shared_ptr<cudnnFilterStruct> filter_descriptor(const TensorSpec& spec);

}  // namespace dnnbench::cuda
