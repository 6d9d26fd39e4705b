// Activation and tensor transform.
#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/families.h"
#include "ops/post_math.h"

namespace dnnbench::cpu {
namespace {

template <class T, class Element>
void map_elements(std::int64_t count, T* result, Element element) {
  parallel_ranges(count, 1 << 14, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&](auto) {
      T* __restrict const target = result;
      for (std::int64_t i = begin, last = end; i < last; ++i) target[i] = element(i);
    });
  });
}

// Element by element, any layout serves that all tensors share.
Kernel in_layout(Kernel kernel, const Layout& layout) {
  for (TensorSpec& spec : kernel.tensors) spec.layout = layout;
  return kernel;
}

}  // namespace

Kernel plain_kernel(const Activation& op) {
  const auto run = [&op]<class T>(T, auto tensor) {
    const std::int64_t count = volume(op.images.shape);
    const T* const x = tensor(kX);
    const T* const dy = tensor(kDy);
    if (op.backward) {
      with_derivative<T>(op.function, [&](auto slope) {
        map_elements(count, tensor(kDx), [=](std::int64_t i) { return dy[i] * slope(x[i]); });
      });
    } else {
      with_function<T>(op.function, [&](auto function) {
        map_elements(count, tensor(kY), [=](std::int64_t i) { return function(x[i], 0); });
      });
    }
  };
  return in_layout(typed_kernel(op, run), op.images.layout());
}

// The runner's own conversions change the type and the layout.
Kernel plain_kernel(const Conversion& op) {
  const auto run = [&op]<class T>(T, auto tensor) {
    map_elements(volume(op.images.shape), tensor(kY),
                 [x = tensor(kX), scale = static_cast<T>(op.scale)](std::int64_t i) {
                   return scale * x[i];
                 });
  };
  // No walk leads from one blocked layout to another.
  Kernel kernel =
      in_layout(typed_kernel(op, run),
                op.target.block > 1 ? Layout::row_major(op.images.shape) : op.images.layout());
  kernel.tensors[kY].type = compute_type(op);
  return kernel;
}

}  // namespace dnnbench::cpu
