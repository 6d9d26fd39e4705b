// The order of filter and bias that cuDNN's kernels for nchw32 want.
#include <algorithm>

#include "cuda/cudnn_conv.h"
#include "cuda/cudnn_legacy.h"

namespace dnnbench::cuda {
namespace {

class ReorderingRunner final : public ForwardingRunner {
 public:
  ReorderingRunner(const CudnnContext& context, const Conv& conv, std::unique_ptr<Runner> inner)
      : ForwardingRunner(std::move(inner)), context_(context), specs_(conv.tensors()) {
    for (const PostStep& step : conv.post.steps) {
      if (step.kind == PostKind::bias) bias_position_ = step.tensor;
    }
  }

  void prepare(const Bindings& bindings) override {
    Bindings reordered = bindings;
    const auto redirect = [&](std::size_t position, Memory& copy) {
      if (!copy) copy = context_.device->allocate(specs_[position].bytes());
      return reordered.tensors[position] = copy.get();
    };
    check(cudnnReorderFilterAndBias(context_.handle, filter_descriptor(specs_[kFilter]).get(),
                                    CUDNN_DEFAULT_REORDER, bindings.tensors[kFilter],
                                    redirect(kFilter, filter_), bias_position_ ? 1 : 0,
                                    bias_position_ ? bindings.tensors[*bias_position_] : nullptr,
                                    bias_position_ ? redirect(*bias_position_, bias_) : nullptr));
    ForwardingRunner::prepare(reordered);
  }

 private:
  const CudnnContext& context_;
  std::vector<TensorSpec> specs_;

  std::optional<std::size_t> bias_position_;
  Memory filter_;
  Memory bias_;
};

}  // namespace

bool may_reorder(const Conv& conv) {
  return conv.computed() == kFeature && conv.may_repack_filter() &&
         conv.tensors()[kFilter].layout.block == 32 &&
         std::ranges::count(conv.post.steps, PostKind::bias, &PostStep::kind) <= 1;
}

void feed_reordered(Candidate& candidate, const CudnnContext& context, const Conv& conv) {
  const auto wrap = [&](const auto& make) {
    return [&context, conv, make](const auto&... arguments) -> std::unique_ptr<Runner> {
      return std::make_unique<ReorderingRunner>(context, conv, make(arguments...));
    };
  };
  if (candidate.build) candidate.build = wrap(candidate.build);
  if (candidate.restore) candidate.restore = wrap(candidate.restore);
}

}  // namespace dnnbench::cuda
