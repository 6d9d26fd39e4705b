#pragma once

#include <cudnn.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "core/arithmetic.h"
#include "core/tensor.h"

namespace dnnbench::cuda {

// Throws with cuDNN's own explanation; Unsupported for its "not supported" statuses.
void check(cudnnStatus_t status);
// While work is being described, cuDNN also declines with "bad parameter".
void check_setup(cudnnStatus_t status);

// Calls that succeed can leave a message behind, which would explain the next failure wrongly.
void forget_last_error();

cudnnDataType_t cudnn_type(DataType type);
// Half arithmetic only where it is asked for; bf16 always accumulates in f32.
cudnnDataType_t cudnn_compute_type(const Precision& precision);

// cuDNN's images have at least two spatial axes: a row gets a height of 1, and a matrix two such.
Layout at_least_4d(Layout layout);

// A descriptor of the backend API. Copies share it.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t kind);

  // One that something else owns.
  explicit Descriptor(std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>> handle)
      : handle_(std::move(handle)) {}

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<T>& values) {
    if constexpr (std::is_same_v<T, Descriptor>) {
      // cuDNN may keep pointers to them.
      children_.insert(children_.end(), values.begin(), values.end());
      return set_raw(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(values), raw(values).data());
    } else {
      return set_raw(name, tag<T>(), std::ssize(values), values.data());
    }
  }
  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, const T& value) {
    return set(name, std::vector<T>{value});
  }
  Descriptor& set_flag(cudnnBackendAttributeName_t name);
  Descriptor& set_text(cudnnBackendAttributeName_t name, const std::string& text);
  Descriptor& finalize();

  std::string get_text(cudnnBackendAttributeName_t name) const;

  template <class T>
  std::vector<T> get_all(cudnnBackendAttributeName_t name, std::int64_t most) const {
    std::vector<T> values(static_cast<std::size_t>(most));
    values.resize(static_cast<std::size_t>(get_raw(name, tag<T>(), most, values.data())));
    return values;
  }
  template <class T>
  T get(cudnnBackendAttributeName_t name) const {
    return get_all<T>(name, 1).at(0);
  }
  std::vector<Descriptor> get_descriptors(cudnnBackendAttributeName_t name,
                                          cudnnBackendDescriptorType_t kind,
                                          std::int64_t most) const;
  std::int64_t count_descriptors(cudnnBackendAttributeName_t name) const;

 private:
  template <class T>
  static constexpr cudnnBackendAttributeType_t tag() {
    cudnnBackendAttributeType_t result{};
    int matches = 0;
    const auto map = [&]<class Candidate>(Candidate, cudnnBackendAttributeType_t type) {
      if constexpr (std::is_same_v<T, Candidate>) {
        result = type;
        ++matches;
      }
    };
    map(cudnnPointwiseMode_t{}, CUDNN_TYPE_POINTWISE_MODE);
    map(cudnnReduceTensorOp_t{}, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE);
    map(cudnnBackendTensorReordering_t{}, CUDNN_TYPE_TENSOR_REORDERING_MODE);
    map(cudnnBackendNormMode_t{}, CUDNN_TYPE_NORM_MODE);
    map(cudnnBackendNormFwdPhase_t{}, CUDNN_TYPE_NORM_FWD_PHASE);
    map(cudnnResampleMode_t{}, CUDNN_TYPE_RESAMPLE_MODE);
    map(cudnnPaddingMode_t{}, CUDNN_TYPE_PADDING_MODE);
    map(cudnnNanPropagation_t{}, CUDNN_TYPE_NAN_PROPOGATION);
    map(float{}, CUDNN_TYPE_FLOAT);
    map(double{}, CUDNN_TYPE_DOUBLE);
    map(std::int64_t{}, CUDNN_TYPE_INT64);
    map(static_cast<void*>(nullptr), CUDNN_TYPE_VOID_PTR);
    map(cudnnHandle_t{}, CUDNN_TYPE_HANDLE);
    map(cudnnDataType_t{}, CUDNN_TYPE_DATA_TYPE);
    map(cudnnConvolutionMode_t{}, CUDNN_TYPE_CONVOLUTION_MODE);
    map(cudnnBackendHeurMode_t{}, CUDNN_TYPE_HEUR_MODE);
    map(cudnnBackendKnobType_t{}, CUDNN_TYPE_KNOB_TYPE);
    map(cudnnBackendNumericalNote_t{}, CUDNN_TYPE_NUMERICAL_NOTE);
    map(cudnnBackendBehaviorNote_t{}, CUDNN_TYPE_BEHAVIOR_NOTE);
    if (matches != 1) throw Error("a cuDNN attribute type has no tag");
    return result;
  }

  static std::vector<cudnnBackendDescriptor_t> raw(const std::vector<Descriptor>& descriptors);
  Descriptor& set_raw(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                      std::int64_t count, const void* values);
  std::int64_t get_raw(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                       std::int64_t most, void* values) const;

  std::vector<Descriptor> children_;
  std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>> handle_;
};

}  // namespace dnnbench::cuda
