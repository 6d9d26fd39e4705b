#include <fmt/core.h>

#include <algorithm>

#include "cuda/cublas_lt.h"
#include "cuda/cuda_device.h"
#include "cuda/cudnn_families.h"

namespace dnnbench::cuda {
namespace {

Descriptor target_properties([[maybe_unused]] const std::string& json) {
#if CUDNN_VERSION >= 90800
  try {
    return Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
        .set_text(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, json)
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
      context_.target_json = options.target;
      return;
    }
    const Gpu gpu = open_gpu(options.device);
    context_.device = &gpu.device;
    context_.device_index = options.device;
    check(cudnnCreate(&context_.handle));
    check(cudnnSetStream(context_.handle, gpu.stream));
  }

  std::string name() const override { return "cudnn"; }
  Device* device() override { return context_.device; }

  std::vector<LibraryInfo> libraries() const override {
    const std::size_t version = cudnnGetVersion();
    return {{"cuDNN", fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
             library_path(reinterpret_cast<const void*>(&cudnnGetVersion))}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    std::vector<Candidate> candidates;
    // Either API may decline a problem that the other takes.
    const auto add = [&](const std::string& api, auto list) {
      try {
        std::ranges::move(list(), std::back_inserter(candidates));
      } catch (const Declined&) {
        candidates.emplace_back(Candidate{.name = api}).fail_with_current_exception();
      }
    };
    add("graph", [&] { return from_graphs(op, engine_candidates); });

    add("legacy", [&] {
      return as_its_family(op,
                           [&](const auto& family) { return legacy_candidates(context_, family); });
    });
    return candidates;
  }

  std::vector<Space> spaces(const Operator& op) override { return from_graphs(op, engine_spaces); }

 private:
  template <class Item>
  std::vector<Item> from_graphs(const Operator& op,
                                std::vector<Item> (*list)(const CudnnContext&,
                                                          const EngineGraph&)) const {
    std::vector<Item> items;
    for (const EngineGraph& graph :
         as_its_family(op, [&](const auto& family) { return graphs(context_, family); }))
      std::ranges::move(list(context_, graph), std::back_inserter(items));
    return items;
  }
  CudnnContext context_;
};

class CublasBackend final : public Backend {
 public:
  explicit CublasBackend(const BackendOptions& options) {
    context_.workspace_limit = options.workspace_limit;
    if (!options.target.empty()) return;
    const Gpu gpu = open_gpu(options.device);
    context_.stream = gpu.stream;
    context_.device = &gpu.device;
    check(cublasCreate(&context_.handle));
    check(cublasLtCreate(&context_.lt));
    check(cublasSetStream(context_.handle, gpu.stream));
    // By default cuBLAS may add split sums in the 16-bit output type.
    check(cublasSetMathMode(context_.handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }

  std::string name() const override { return "cublas"; }
  Device* device() override { return context_.device; }

  std::vector<LibraryInfo> libraries() const override {
    const std::size_t version = cublasLtGetVersion();
    return {{"cuBLAS", fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
             library_path(reinterpret_cast<const void*>(&cublasSetMathMode))}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    const Gemm gemm = Gemm::of(op, context_.workspace_limit);
    require_gpu();
    std::vector<Candidate> candidates = lt_candidates(context_, gemm);
    candidates.insert(candidates.begin(), gemm_candidate(context_, gemm));
    return candidates;
  }

  std::vector<Space> spaces(const Operator& op) override {
    require_gpu();
    return lt_spaces(context_, Gemm::of(op, context_.workspace_limit));
  }

 private:
  void require_gpu() const {
    if (context_.device == nullptr)
      throw Unavailable("it is one GEMM; listing its algorithms needs a GPU");
  }

  CublasContext context_;
};

}  // namespace
}  // namespace dnnbench::cuda

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string& name,
                                                     const BackendOptions& options) {
  if (name == "cublas") return new cuda::CublasBackend(options);
  return new cuda::CudnnBackend(options);
}

int dnnbench::dnnbench_count_gpus() { return cuda::count_gpus(); }
