#include "cuda/cudnn_api.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace dnnbench::cuda {
namespace {

std::string explain(cudnnStatus_t status) {
  std::array<char, 400> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  const std::string first_line = split(detail.data(), '\n').front();
  return first_line.empty() ? cudnnGetErrorString(status)
                            : fmt::format("{}: {}", cudnnGetErrorString(status), first_line);
}

bool is_in(cudnnStatus_t status, cudnnStatus_t category) {
  return CUDNN_STATUS_CATEGORY(status) == category;
}

}  // namespace

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  // These are properties of the installation, not of the problem.
  if (status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING) {
    throw Unavailable("it is compiled at run time, which needs NVRTC and a GPU driver");
  }
  if (status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE ||
      status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
      status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART) {
    throw Unavailable("{}", explain(status));
  }
  if (is_in(status, CUDNN_STATUS_NOT_SUPPORTED)) throw Unsupported("{}", explain(status));
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    throw OutOfMemory("{}", explain(status));
  throw Error("{}", explain(status));
}

void forget_last_error() {
  std::array<char, 2> ignored{};
  cudnnGetLastErrorString(ignored.data(), ignored.size());
}

void check_setup(cudnnStatus_t status) {
  if (is_in(status, CUDNN_STATUS_BAD_PARAM)) throw Unsupported("{}", explain(status));
  check(status);
}

cudnnDataType_t cudnn_type(DataType type) {
  constexpr std::array kTypes{CUDNN_DATA_DOUBLE,   CUDNN_DATA_FLOAT,    CUDNN_DATA_HALF,
                              CUDNN_DATA_BFLOAT16, CUDNN_DATA_FP8_E4M3, CUDNN_DATA_FP8_E5M2,
                              CUDNN_DATA_INT8,     CUDNN_DATA_INT32};
  return kTypes.at(static_cast<std::size_t>(type));
}

cudnnDataType_t cudnn_compute_type(const Precision& precision) {
  if (precision.fast) return CUDNN_DATA_FAST_FLOAT_FOR_FP8;
  return precision.accumulator == DataType::bf16 ? CUDNN_DATA_FLOAT
                                                 : cudnn_type(precision.accumulator);
}

Layout at_least_4d(Layout layout) {
  if (layout.shape.size() == 2) return Layout::row_major({layout.shape[0], layout.shape[1], 1, 1});
  if (layout.shape.size() > 3) return layout;
  layout.strides.insert(layout.strides.begin() + 2, layout.shape[2] * layout.strides[2]);
  layout.shape.insert(layout.shape.begin() + 2, 1);
  return layout;
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t kind) {
  cudnnBackendDescriptor_t created = nullptr;
  check(cudnnBackendCreateDescriptor(kind, &created));
  handle_.reset(created, cudnnBackendDestroyDescriptor);
}

Descriptor& Descriptor::set_flag(cudnnBackendAttributeName_t name) {
  const bool yes = true;
  return set_raw(name, CUDNN_TYPE_BOOLEAN, 1, &yes);
}

Descriptor& Descriptor::set_text(cudnnBackendAttributeName_t name, const std::string& text) {
  return set_raw(name, CUDNN_TYPE_CHAR, std::ssize(text) + 1, text.c_str());
}

std::string Descriptor::get_text(cudnnBackendAttributeName_t name) const {
  std::string text(static_cast<std::size_t>(get_raw(name, CUDNN_TYPE_CHAR, 0, nullptr)), '\0');
  get_raw(name, CUDNN_TYPE_CHAR, std::ssize(text), text.data());
  return text.substr(0, text.find('\0'));
}

Descriptor& Descriptor::finalize() {
  forget_last_error();
  check_setup(cudnnBackendFinalize(get()));
  return *this;
}

std::vector<cudnnBackendDescriptor_t> Descriptor::raw(const std::vector<Descriptor>& descriptors) {
  std::vector<cudnnBackendDescriptor_t> handles(descriptors.size());
  std::ranges::transform(descriptors, handles.begin(),
                         [](const Descriptor& one) { return one.get(); });
  return handles;
}

Descriptor& Descriptor::set_raw(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                                std::int64_t count, const void* values) {
  check_setup(cudnnBackendSetAttribute(get(), name, type, count, values));
  return *this;
}

std::int64_t Descriptor::get_raw(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                                 std::int64_t most, void* values) const {
  std::int64_t count = 0;
  check_setup(cudnnBackendGetAttribute(get(), name, type, most, &count, values));
  return values == nullptr ? count : std::min(count, most);
}

std::int64_t Descriptor::count_descriptors(cudnnBackendAttributeName_t name) const {
  return get_raw(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

std::vector<Descriptor> Descriptor::get_descriptors(cudnnBackendAttributeName_t name,
                                                    cudnnBackendDescriptorType_t kind,
                                                    std::int64_t most) const {
  // cuDNN fills descriptors that the caller has created.
  std::vector<Descriptor> results;
  while (std::ssize(results) < most) results.emplace_back(kind);
  if (most > 0)
    results.erase(results.begin() + get_raw(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most,
                                            static_cast<void*>(raw(results).data())),
                  results.end());
  return results;
}

}  // namespace dnnbench::cuda
