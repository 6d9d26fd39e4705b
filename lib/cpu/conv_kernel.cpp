#include "cpu/conv_kernel.h"

#include "core/reorder.h"

namespace dnnbench::cpu {
namespace {

class ConvertingRunner final : public Runner {
 public:
  ConvertingRunner(const Conv& conv, ConvKernel kernel)
      : kernel_(std::move(kernel)), specs_(conv.tensors()), type_(compute_type(conv)) {
    for (const ConvTensor which : {kImage, kFilter, kFeature}) {
      const Layout& layout = kernel_.layouts[which];
      const std::int64_t bytes = layout.span() * size_of(type_);
      if (specs_[which].type == type_ && specs_[which].layout.same_storage(layout)) continue;
      if (which == kFilter && conv.may_repack_filter()) {
        packed_filter_ = allocate_scratch(bytes);
      } else {
        offsets_[which] = converted_bytes_;
        converted_bytes_ += round_up(bytes, 64);
      }
    }
  }

  std::int64_t workspace_bytes() const override { return converted_bytes_ + kernel_.scratch_bytes; }

  void prepare(const Bindings& bindings) override {
    if (packed_filter_) convert_input(kFilter, bindings, packed_filter_.get());
  }

  void launch(const Bindings& bindings) override {
    auto* const workspace = static_cast<std::byte*>(bindings.workspace);
    std::array<void*, 3> tensors{};
    for (const ConvTensor which : {kImage, kFilter, kFeature}) {
      const bool converted = offsets_[which] >= 0;
      tensors[which] = converted ? workspace + offsets_[which] : bindings.tensors[which];
      if (converted && specs_[which].role == Role::input)
        convert_input(which, bindings, tensors[which]);
    }
    if (packed_filter_) tensors[kFilter] = packed_filter_.get();
    kernel_.run(tensors, workspace + converted_bytes_);
    for (const ConvTensor which : {kImage, kFilter, kFeature}) {
      const TensorSpec& spec = specs_[which];
      if (offsets_[which] < 0 || spec.role != Role::output) continue;
      reorder({tensors[which], type_, kernel_.layouts[which]}, bindings.tensors[which], spec.type,
              spec.layout);
    }
  }

 private:
  void convert_input(ConvTensor which, const Bindings& bindings, void* target) const {
    reorder({bindings.tensors[which], specs_[which].type, specs_[which].layout}, target, type_,
            kernel_.layouts[which]);
  }

  ConvKernel kernel_;
  std::vector<TensorSpec> specs_;
  DataType type_;
  std::array<std::int64_t, 3> offsets_{-1, -1, -1};  // In the workspace, if converted.
  std::int64_t converted_bytes_ = 0;
  Memory packed_filter_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const Conv& conv, ConvKernel kernel) {
  return std::make_unique<ConvertingRunner>(conv, std::move(kernel));
}

DataType compute_type(const Conv& conv) {
  return conv.types.input == DataType::f64 ? DataType::f64 : DataType::f32;
}

std::array<Layout, 3> channels_last_layouts(const Conv& conv, std::string_view filter) {
  const std::vector<TensorSpec> specs = conv.tensors();
  const std::string& axes = specs[kFilter].axes;
  return {Layout::channels_last(specs[kImage].layout.shape),
          AxisOrder::parse(filter, axes).apply(specs[kFilter].layout.shape, axes),
          Layout::channels_last(specs[kFeature].layout.shape)};
}

}  // namespace dnnbench::cpu
