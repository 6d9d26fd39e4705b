
#include "zoo/herd.h"

namespace dnnbench::zoo {
namespace {

class Zoo final : public Backend {
 public:
  explicit Zoo(std::uint64_t seed) : seed_(seed) {}

  std::string name() const override { return "zoo"; }
  Device* device() override { return &host_device(); }
  std::vector<LibraryInfo> libraries() const override { return {}; }

  std::vector<Candidate> offer(const Operator& op) override {
    Herd herd(op, seed_);
    as_its_family(op, [&](const auto& family) { populate(herd, family); });
    return herd.take();
  }

 private:
  std::uint64_t seed_;
};

}  // namespace
}  // namespace dnnbench::zoo

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string&,
                                                     const BackendOptions& options) {
  return new zoo::Zoo(options.seed);
}
