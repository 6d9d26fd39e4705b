#include "onednn/families.h"
#include "ops/dispatch.h"

namespace dnnbench::onednn {
namespace {

class OnednnBackend final : public Backend {
 public:
  // Its cache ignores the strides of axes of size 1, so with it, what a problem is offered would
  // depend on the problems before it.
  OnednnBackend() { dnnl::set_primitive_cache_capacity(0); }

  std::string name() const override { return "onednn"; }
  Device* device() override { return &host_device(); }

  std::vector<LibraryInfo> libraries() const override {
    const dnnl_version_t& version = *dnnl_version();
    return {{"oneDNN", fmt::format("{}.{}.{}", version.major, version.minor, version.patch),
             library_path(reinterpret_cast<const void*>(&dnnl_version))}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    try {
      return as_one_of<Conv, Matmul, Norm, Pool, Lrn, Softmax, Activation, Rnn, Conversion>(
          op, [&](const auto& family) { return candidates(engine_, family); });
    } catch (const dnnl::error& error) {
      rethrow(error);
    }
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
};

}  // namespace
}  // namespace dnnbench::onednn

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string&, const BackendOptions&) {
  return new onednn::OnednnBackend;
}
