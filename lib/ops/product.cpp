#include "ops/product.h"

#include <map>

namespace dnnbench {
namespace {

// These are the types that cuDNN and cuBLASLt take.
DataType bias_type(const Precision& types) {
  if (types.input == DataType::i8) return DataType::f32;
  return is_fp8(types.input) && types.output != DataType::f16 ? DataType::bf16 : types.output;
}

DataType side_type(const Precision& types) {
  return is_fp8(types.output) ? DataType::bf16 : types.output;
}

}  // namespace

std::shared_ptr<Product> Product::unfused() const {
  std::shared_ptr<Product> sums = clone();
  sums->post = {};
  sums->types.output = types.input == DataType::i8 ? DataType::i32 : widened(types.input);
  return sums;
}

std::vector<TensorSpec> Product::with_post_tensors(std::vector<TensorSpec> tensors,
                                                   std::size_t output,
                                                   std::size_t bias_axis) const {
  std::map<std::string, int> seen;
  for (const PostStep& step : post.steps) {
    if (!step.has_tensor()) continue;
    const TensorSpec& result = tensors[output];
    TensorSpec spec{"z", Role::input, side_type(types), result.axes, result.layout};
    if (step.kind == PostKind::bias) {
      spec = {"bias", Role::input, bias_type(types), result.axes.substr(bias_axis, 1),
              Layout::row_major({result.layout.shape[bias_axis]})};
      spec.known_to_prepare = result.layout.block > 1;  // Like the filter, it may be reordered.
    } else if (step.kind == PostKind::amax) {
      spec = {"amax", Role::output, widened(types.input), "i", Layout::row_major({1})};
    }
    if (const int repeat = ++seen[spec.name]; repeat > 1) spec.name += std::to_string(repeat);
    tensors.push_back(std::move(spec));
  }
  return tensors;
}

}  // namespace dnnbench
