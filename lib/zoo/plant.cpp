#include "core/reorder.h"
#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

Conv altered(Conv conv, const Fault& fault) {
  if (fault.in_sums && conv.types.input != DataType::f64) conv.types.output = DataType::f32;
  conv.flip = conv.flip != fault.flips_filter;
  return conv;
}

class PlantedRunner final : public Runner {
 public:
  PlantedRunner(const Conv& conv, const MakeRunner& honest, Fault fault, std::uint64_t key)
      : conv_(conv),
        specs_(conv.tensors()),
        inner_conv_(altered(conv, fault)),
        inner_(honest(inner_conv_)),
        fault_(std::move(fault)),
        key_(key) {}

  std::int64_t workspace_bytes() const override { return kSpareBytes + inner_->workspace_bytes(); }

  void prepare(const Bindings& bindings) override {
    inner_bindings_ = bindings;
    inner_bindings_.workspace = static_cast<std::byte*>(bindings.workspace) + kSpareBytes;
    if (fault_.in_sums) {
      sums_.resize(static_cast<std::size_t>(specs_[conv_.computed()].layout.span()));
      inner_bindings_.tensors[conv_.computed()] = sums_.data();
    }
    inner_->prepare(inner_bindings_);
  }

  void launch(const Bindings& bindings) override {
    inner_->launch(inner_bindings_);
    Scene scene{conv_,
                specs_,
                bindings,
                inner_bindings_.tensors[conv_.computed()],
                inner_conv_.types.output,
                ++launches_,
                key_};
    if (fault_.damage) fault_.damage(scene);
    if (!fault_.in_sums) return;
    const TensorSpec& output = scene.output();
    reorder({scene.result, scene.result_type, output.layout}, bindings.tensors[conv_.computed()],
            output.type, output.layout);
  }

 private:
  const Conv& conv_;
  std::vector<TensorSpec> specs_;
  Conv inner_conv_;
  std::unique_ptr<Runner> inner_;
  Fault fault_;
  std::uint64_t key_;
  Bindings inner_bindings_;
  std::vector<double> sums_;  // Wide enough for any type.
  std::int64_t launches_ = 0;
};

}  // namespace

std::unique_ptr<Runner> plant(const Conv& conv, const MakeRunner& honest, Fault fault,
                              std::uint64_t key) {
  return std::make_unique<PlantedRunner>(conv, honest, std::move(fault), key);
}

}  // namespace dnnbench::zoo
