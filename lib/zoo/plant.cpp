#include <utility>

#include "core/reorder.h"
#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

// Runs an honest algorithm on the rest of the workspace, and lets a fault strike.
class Planted : public Runner {
 public:
  Planted(const Operator& op, Fault fault, std::uint64_t key)
      : op_(op), specs_(op.tensors()), fault_(std::move(fault)), key_(key) {}

  std::int64_t workspace_bytes() const override { return kSpareBytes + inner_->workspace_bytes(); }

  void prepare(const Bindings& bindings) override {
    inner_bindings_ = {bindings.tensors, static_cast<std::byte*>(bindings.workspace) + kSpareBytes};
    redirect(inner_bindings_);
    inner_->prepare(inner_bindings_);
  }

  void launch(const Bindings& bindings) override {
    ++launches_;
    inner_->launch(inner_bindings_);
    finish(bindings);
  }

 protected:
  virtual void redirect(Bindings&) {}
  virtual void finish(const Bindings& bindings) = 0;

  void strike(Moment moment, const Bindings& bindings, void* result, DataType type,
              const double* unrounded) const {
    Scene scene{op_, specs_, bindings, output_, result, type, unrounded, launches_, key_};
    if (fault_.damage && fault_.moment == moment) fault_.damage(scene);
  }

  const Operator& op_;
  std::vector<TensorSpec> specs_;
  Fault fault_;
  std::uint64_t key_;
  std::size_t output_ = 0;
  std::unique_ptr<Runner> inner_;

 private:
  Bindings inner_bindings_;
  std::int64_t launches_ = 0;
};

class PlantedInOutput final : public Planted {
 public:
  PlantedInOutput(const Operator& op, std::unique_ptr<Runner> honest, Fault fault,
                  std::uint64_t key)
      : Planted(op, std::move(fault), key) {
    inner_ = std::move(honest);
    const auto* product = dynamic_cast<const Product*>(&op);
    output_ = product != nullptr ? product->contraction().output : key % specs_.size();
    while (specs_[output_].role != Role::output) output_ = (output_ + 1) % specs_.size();
  }

 private:
  void finish(const Bindings& bindings) override {
    strike(Moment::stored, bindings, bindings.tensors[output_], specs_[output_].type, nullptr);
  }
};

class PlantedInProduct final : public Planted {
 public:
  PlantedInProduct(const Product& op, const MakeRunner& honest, Fault fault, std::uint64_t key)
      : Planted(op, std::move(fault), key),
        sums_op_(op.unfused()),
        sum_(op.contraction()),
        wide_specs_(specs_) {
    sums_op_->post = op.post;
    if (fault_.misread) fault_.misread(*sums_op_);
    post_ = std::exchange(sums_op_->post, {});
    inner_ = honest(*sums_op_);
    output_ = sum_.output;
    wide_specs_[output_].type = DataType::f64;
  }

 private:
  void redirect(Bindings& inner) override {
    sums_.resize(static_cast<std::size_t>(specs_[output_].layout.span()));
    unrounded_.resize(sums_.size());
    inner.tensors[output_] = sums_.data();
  }

  void finish(const Bindings& bindings) override {
    strike(Moment::sums, bindings, sums_.data(), sums_op_->types.output, nullptr);
    Bindings wide = bindings;
    wide.tensors[output_] = unrounded_.data();
    cpu::run_epilogue(post_, sum_, wide_specs_, sums_.data(), sums_op_->types.output, wide);
    strike(Moment::unrounded, bindings, unrounded_.data(), DataType::f64, nullptr);
    const TensorSpec& output = specs_[output_];
    reorder({unrounded_.data(), DataType::f64, output.layout}, bindings.tensors[output_],
            output.type, output.layout);
    strike(Moment::stored, bindings, bindings.tensors[output_], output.type, unrounded_.data());
  }

  std::shared_ptr<Product> sums_op_;
  Contraction sum_;
  Post post_;
  std::vector<TensorSpec> wide_specs_;
  std::vector<double> sums_;  // Wide enough for any type.
  std::vector<double> unrounded_;
};

}  // namespace

std::unique_ptr<Runner> plant(const Product& op, const MakeRunner& honest, Fault fault,
                              std::uint64_t key) {
  if (fault.moment == Moment::stored && !fault.misread && !saturates(op.types.output))
    return plant(op, cpu::fused_runner(op, honest), std::move(fault), key);
  return std::make_unique<PlantedInProduct>(op, honest, std::move(fault), key);
}

std::unique_ptr<Runner> plant(const Operator& op, std::unique_ptr<Runner> honest, Fault fault,
                              std::uint64_t key) {
  return std::make_unique<PlantedInOutput>(op, std::move(honest), std::move(fault), key);
}

}  // namespace dnnbench::zoo
