#include "cpu/families.h"
#include "ops/rnn_math.h"

namespace dnnbench::cpu {

Kernel plain_kernel(const Rnn& op) {
  Kernel kernel{dense_tensors(op)};
  with_wide_type(compute_type(op), [&]<class T>(T) {
    const auto math = std::make_shared<RnnMath<T>>(op);
    kernel.run = [math, rate = op.slots().dropout](const std::vector<void*>& tensors, void*) {
      math->forward(tensors, Dropout::of(tensors, rate));
    };
    if (op.pass != RnnPass::backward) return;
    kernel.prepare = kernel.run;
    kernel.run = [math](const std::vector<void*>& tensors, void*) { math->backward(tensors); };
  });
  return kernel;
}

}  // namespace dnnbench::cpu
