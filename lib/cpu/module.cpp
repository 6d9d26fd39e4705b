#include "cpu/conv_kernel.h"
#include "cpu/winograd_matrices.h"
#include "ops/conv_gemm.h"

namespace dnnbench::cpu {
namespace {

std::vector<Candidate> conv_candidates(const Conv& conv) {
  std::vector<Candidate> candidates;
  const auto add = [&](std::string name, std::string_view unsupported, Transform transform,
                       auto kernel) {
    Candidate& candidate = candidates.emplace_back();
    candidate.name = std::move(name);
    candidate.unsupported = unsupported;
    candidate.arithmetic.transform = transform;
    candidate.deterministic = true;
    candidate.recommended = transform == Transform::none;
    candidate.build = [&conv, kernel] { return make_runner(conv, kernel(conv)); };
  };
  const std::string_view no_winograd = has_winograd_shape(conv) ? "" : kNotWinogradShape;
  add("gemm", has_gemm_shape(conv) ? "" : kNotGemmShape, Transform::none, gemm_kernel);
  add("direct", "", Transform::none, direct_kernel);
  add("im2col", "", Transform::none, im2col_kernel);
  add("winograd2", no_winograd, Transform::winograd2,
      [](const Conv& same) { return winograd_kernel(same, 2); });
  add("winograd4", no_winograd, Transform::winograd4,
      [](const Conv& same) { return winograd_kernel(same, 4); });
  return candidates;
}

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }
  Device* device() override { return &host_device(); }
  std::vector<LibraryInfo> libraries() const override { return {}; }

  std::vector<Candidate> offer(const Operator& op) override {
    if (const auto* conv = dynamic_cast<const Conv*>(&op)) return conv_candidates(*conv);
    return {};
  }
};

}  // namespace
}  // namespace dnnbench::cpu

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string&, const BackendOptions&) {
  return new cpu::CpuBackend;
}
