#include "cpu/kernel.h"

#include "core/reorder.h"

namespace dnnbench::cpu {
namespace {

class ConvertingRunner final : public Runner {
 public:
  ConvertingRunner(const Operator& op, Kernel kernel)
      : kernel_(std::move(kernel)),
        specs_(op.tensors()),
        offsets_(specs_.size(), -1),
        tensors_(specs_.size()) {
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      const TensorSpec& wanted = kernel_.tensors[i];
      if (specs_[i].type == wanted.type && specs_[i].layout.same_storage(wanted.layout)) continue;
      if (i == kernel_.repacked) {
        packed_ = allocate_scratch(wanted.bytes());
      } else {
        offsets_[i] = converted_bytes_;
        converted_bytes_ += round_up(wanted.bytes(), 64);
      }
    }
  }

  std::int64_t workspace_bytes() const override { return converted_bytes_ + kernel_.scratch_bytes; }

  void prepare(const Bindings& bindings) override {
    auto* const workspace = static_cast<std::byte*>(bindings.workspace);
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      const bool packed = packed_ && i == kernel_.repacked;
      tensors_[i] = offsets_[i] >= 0 ? workspace + offsets_[i] : bindings.tensors[i];
      if (packed) tensors_[i] = packed_.get();
      if (packed || (kernel_.prepare && offsets_[i] >= 0 && specs_[i].known_to_prepare))
        convert_input(i, bindings);
    }
    if (kernel_.prepare) kernel_.prepare(tensors_, workspace + converted_bytes_);
  }

  void launch(const Bindings& bindings) override {
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (offsets_[i] >= 0 && specs_[i].role == Role::input) convert_input(i, bindings);
    }
    kernel_.run(tensors_, static_cast<std::byte*>(bindings.workspace) + converted_bytes_);
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (offsets_[i] < 0 || specs_[i].role != Role::output) continue;
      reorder({tensors_[i], kernel_.tensors[i].type, kernel_.tensors[i].layout},
              bindings.tensors[i], specs_[i].type, specs_[i].layout);
    }
  }

 private:
  void convert_input(std::size_t i, const Bindings& bindings) const {
    reorder({bindings.tensors[i], specs_[i].type, specs_[i].layout}, tensors_[i],
            kernel_.tensors[i].type, kernel_.tensors[i].layout);
  }

  Kernel kernel_;
  std::vector<TensorSpec> specs_;
  Dims offsets_;  // In the workspace, if converted.
  std::vector<void*> tensors_;
  std::int64_t converted_bytes_ = 0;
  Memory packed_;
};

}  // namespace

DataType compute_type(const Operator& op) {
  return op.types.output == DataType::f64 ? DataType::f64 : widened(op.types.accumulator);
}

std::vector<TensorSpec> dense_tensors(const Operator& op) {
  std::vector<TensorSpec> tensors = op.tensors();
  for (TensorSpec& spec : tensors) {
    spec.layout = Layout::row_major(spec.layout.shape);
    const bool operand = spec.type != DataType::i32 || op.types.input == DataType::i8;
    if (operand && !spec.fixed) spec.type = compute_type(op);
  }
  return tensors;
}

std::unique_ptr<Runner> make_runner(const Operator& op, Kernel kernel) {
  return std::make_unique<ConvertingRunner>(op, std::move(kernel));
}

Candidate built_in(std::string name, std::function<std::unique_ptr<Runner>()> build) {
  return {.name = std::move(name),
          .deterministic = true,
          .recommended = true,
          .build = std::move(build)};
}

}  // namespace dnnbench::cpu
