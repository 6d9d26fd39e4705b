// Activation and tensor transform.
#include "core/parallel.h"
#include "ref/formulas.h"
#include "ref/post.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kStretch = 4096;

BoundedTensors through_steps(const Post& post, const Assignment& task) {
  const TensorSpec& y = task.specs[kY];
  BoundedTensors outputs = task.outputs();
  task.inputs[kX].write(outputs[kY].values.get(), DataType::f64, Layout::row_major(y.layout.shape));
  parallel_ranges(y.layout.elements(), kStretch, [&](std::int64_t begin, std::int64_t end) {
    const auto count = static_cast<std::size_t>(end - begin);
    const Carried data{{as<double>(outputs[kY].values) + begin, count},
                       {as<double>(outputs[kY].slack) + begin, count}};
    std::ranges::fill(data.slack, 0);
    carry_chain(post, y.type, {task.errors}, data, {});
  });
  return outputs;
}

}  // namespace

BoundedTensors bounded_outputs(const Activation& op, const Assignment& task) {
  if (!op.backward) return through_steps({{op.function}}, task);
  const Memory x = task.input(kX);
  BoundedTensors outputs = task.outputs();
  task.inputs[kDy].write(outputs[kDx].values.get(), DataType::f64,
                         Layout::row_major(op.images.shape));
  parallel_ranges(volume(op.images.shape), kStretch, [&](std::int64_t begin, std::int64_t end) {
    const auto count = static_cast<std::size_t>(end - begin);
    const Carried gradient{{as<double>(outputs[kDx].values) + begin, count},
                           {as<double>(outputs[kDx].slack) + begin, count}};
    std::ranges::fill(gradient.slack, 0);
    carry_back(op.function, task.errors, as<double>(x) + begin, gradient);
  });
  return outputs;
}

BoundedTensors bounded_outputs(const Conversion& op, const Assignment& task) {
  // A conversion may pass through f32, which holds all but f64 exactly.
  const bool narrows_f64 = op.types.input == DataType::f64 && op.types.output != DataType::f64;
  Assignment own = task;
  if (narrows_f64) own.errors.compute = unit_roundoff(DataType::f32);
  Post post;
  if (op.scale != 1 || (narrows_f64 && op.types.output != DataType::f32) ||
      op.types.output == DataType::i32)
    post.steps.push_back({PostKind::scale, op.scale});
  return through_steps(post, own);
}

}  // namespace dnnbench
