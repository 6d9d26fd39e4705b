// What the users of cuDNN's legacy API share.
#pragma once

#include <array>

#include "backend/calls.h"
#include "cuda/cudnn_api.h"
#include "ops/post.h"
#include "ops/window.h"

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

inline auto planar_descriptor(const TensorSpec& spec) {
  return tensor_descriptor(spec.type, at_least_4d(spec.layout));
}

// These throw Unsupported.
std::shared_ptr<cudnnActivationStruct> activation_descriptor(const PostStep& function);
void require_symmetric_padding(const Window& window);

// The weights of a result and of the output's old contents, in the type that goes with the data's.
struct Scalars {
  explicit Scalars(DataType data);

  const void* one = nullptr;
  const void* zero = nullptr;
};

inline constexpr auto kMathTypes = std::to_array<std::pair<cudnnMathType_t, std::string_view>>({
    {CUDNN_FMA_MATH, "fma"},
    {CUDNN_DEFAULT_MATH, "default_math"},
    {CUDNN_TENSOR_OP_MATH, "tensor_op"},
    {CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, "tensor_op_convert"},
});

// The legacy API has no notes, so a math type declares all that it permits.
Arithmetic permitted_by(cudnnMathType_t math, const Precision& precision);

// For a call that cannot be asked beforehand whether it takes a problem.
Candidate legacy_candidate(std::string name, std::function<std::unique_ptr<Runner>()> build);

}  // namespace dnnbench::cuda
