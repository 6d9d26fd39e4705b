#include "cpu/families.h"

namespace dnnbench::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }
  Device* device() override { return &host_device(); }
  std::vector<LibraryInfo> libraries() const override { return {}; }

  std::vector<Candidate> offer(const Operator& op) override {
    return as_its_family(op, [](const auto& family) { return candidates(family); });
  }
};

}  // namespace
}  // namespace dnnbench::cpu

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string&, const BackendOptions&) {
  return new cpu::CpuBackend;
}
