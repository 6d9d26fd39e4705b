#include "backend/plugin_problem.h"

#include <algorithm>

#include "ops/attention.h"
#include "ops/conv.h"

namespace dnnbench {

static_assert(static_cast<int>(DataType::f64) == DNNBENCH_F64 &&
              static_cast<int>(DataType::f32) == DNNBENCH_F32 &&
              static_cast<int>(DataType::f16) == DNNBENCH_F16 &&
              static_cast<int>(DataType::bf16) == DNNBENCH_BF16 &&
              static_cast<int>(DataType::f8e4m3) == DNNBENCH_F8E4M3 &&
              static_cast<int>(DataType::f8e5m2) == DNNBENCH_F8E5M2 &&
              static_cast<int>(DataType::i8) == DNNBENCH_I8 &&
              static_cast<int>(DataType::i32) == DNNBENCH_I32);

ProblemView::ProblemView(const Operator& op)
    : family_(op.family()), spec_(op.spec()), specs_(op.tensors()) {
  for (const TensorSpec& spec : specs_) {
    dnnbench_tensor& tensor = tensors_.emplace_back();
    tensor.name = spec.name.c_str();
    tensor.is_output = spec.role == Role::output ? 1 : 0;
    tensor.type = static_cast<std::int32_t>(spec.type);
    tensor.rank = static_cast<std::int32_t>(spec.layout.shape.size());
    std::ranges::copy(spec.layout.shape, tensor.shape);
    std::ranges::copy(spec.layout.strides, tensor.strides);
    tensor.block = spec.layout.block;
  }
  describe_family(op);
  problem_.family = family_.c_str();
  problem_.spec = spec_.c_str();
  problem_.tensor_count = static_cast<std::int32_t>(tensors_.size());
  problem_.tensors = tensors_.data();
  problem_.allows_tf32 = op.types.tf32 ? 1 : 0;
  problem_.accumulator_type = static_cast<std::int32_t>(op.types.accumulator);
  problem_.allows_fast_accumulation = op.types.fast ? 1 : 0;
  problem_.step_count = static_cast<std::int32_t>(steps_.size());
  problem_.steps = steps_.data();
}

void ProblemView::describe_family(const Operator& op) {
  if (const auto* product = dynamic_cast<const Product*>(&op)) {
    for (const PostStep& step : product->post.steps)
      steps_.push_back({step.name().c_str(), step.a, step.b,
                        step.has_tensor() ? static_cast<std::int32_t>(step.tensor) : -1});
  }
  if (const auto* conv = dynamic_cast<const Conv*>(&op)) {
    // A plugin that knows plain convolution alone must not take these for it.
    if (!conv->post.empty() || size_of(conv->types.input) == 1) family_ = "fused-conv";
    conv_.groups = conv->groups;
    std::ranges::copy(conv->each(&ConvAxis::stride), conv_.stride);
    std::ranges::copy(conv->each(&ConvAxis::dilation), conv_.dilation);
    std::ranges::copy(conv->each(&ConvAxis::pad_begin), conv_.pad_begin);
    std::ranges::copy(conv->each(&ConvAxis::pad_end), conv_.pad_end);
    conv_.flip = conv->flip ? 1 : 0;
    conv_.may_repack_filter = conv->may_repack_filter() ? 1 : 0;
    problem_.attributes = &conv_;
  }
  if (const auto* attention = dynamic_cast<const Attention*>(&op)) {
    attention_ = {attention->scale(), static_cast<std::int32_t>(attention->causal)};
    problem_.attributes = &attention_;
  }
}

}  // namespace dnnbench
