#include <fmt/core.h>

#include "cuda/cublas_gemm.h"
#include "cuda/cuda_device.h"
#include "cuda/cudnn_conv.h"

namespace dnnbench::cuda {
namespace {

Descriptor target_properties([[maybe_unused]] const std::string& json) {
#if CUDNN_VERSION >= 90800
  try {
    return Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
        .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
             std::vector<char>(json.c_str(), json.c_str() + json.size() + 1))
        .finalize();
  } catch (const Error& error) {
    throw InputError("cuDNN does not accept the --target's device properties: {}", error.what());
  }
#else
  throw InputError("--target needs a build with cuDNN 9.8 or newer");
#endif
}

class CudnnBackend final : public Backend {
 public:
  explicit CudnnBackend(const BackendOptions& options) {
    if (!options.target.empty()) {
      context_.target = target_properties(options.target);
      return;
    }
    const Gpu gpu = open_gpu(options.device);
    device_ = &gpu.device;
    context_.device = options.device;
    check(cudnnCreate(&context_.handle));
    check(cudnnSetStream(context_.handle, gpu.stream));
  }

  std::string name() const override { return "cudnn"; }
  Device* device() override { return device_; }

  std::vector<LibraryInfo> libraries() const override {
    const std::size_t version = cudnnGetVersion();
    return {{"cuDNN", fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
             library_path(reinterpret_cast<const void*>(&cudnnGetVersion))}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    if (const auto* conv = dynamic_cast<const Conv*>(&op)) return cudnn_candidates(context_, *conv);
    return {};
  }

 private:
  Device* device_ = nullptr;
  CudnnContext context_;
};

class CublasBackend final : public Backend {
 public:
  explicit CublasBackend(const BackendOptions& options) : gpu_(open_gpu(options.device)) {
    context_.stream = gpu_.stream;
    context_.workspace_limit = options.workspace_limit;
    check(cublasCreate(&context_.handle));
    check(cublasLtCreate(&context_.lt));
    check(cublasSetStream(context_.handle, gpu_.stream));
    // By default cuBLAS may add split sums in the 16-bit output type.
    check(cublasSetMathMode(context_.handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }

  std::string name() const override { return "cublas"; }
  Device* device() override { return &gpu_.device; }

  std::vector<LibraryInfo> libraries() const override {
    int version = 0;
    check(cublasGetVersion(context_.handle, &version));
    return {{"cuBLAS", fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
             library_path(reinterpret_cast<const void*>(&cublasSetMathMode))}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    const auto* conv = dynamic_cast<const Conv*>(&op);
    if (conv == nullptr) return {};
    if (const auto view = as_gemm(*conv, layouts_of(conv->tensors())))
      return gemm_candidates(context_, *view, conv->types);
    return {unsupported_candidate("gemm", has_gemm_shape(*conv)
                                              ? "it is not one GEMM in this layout"
                                              : std::string(kNotGemmShape))};
  }

 private:
  Gpu gpu_;
  CublasContext context_;
};

}  // namespace
}  // namespace dnnbench::cuda

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string& name,
                                                     const BackendOptions& options) {
  if (name == "cublas") return new cuda::CublasBackend(options);
  return new cuda::CudnnBackend(options);
}
