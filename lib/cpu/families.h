// The built-in algorithms of each family.
#pragma once

#include "cpu/kernel.h"
#include "ops/all.h"

namespace dnnbench::cpu {

// `sums` is a Matmul without fused steps.
std::unique_ptr<Runner> matmul_runner(const Product& sums);

std::vector<Candidate> candidates(const Conv& conv);
std::vector<Candidate> candidates(const Matmul& matmul);
std::vector<Candidate> candidates(const Attention& attention);

// The other families have one plain kernel each, on dense_tensors(). It refers to `op`.
Kernel plain_kernel(const Activation& op);
Kernel plain_kernel(const Conversion& op);
Kernel plain_kernel(const Ctc& op);
Kernel plain_kernel(const Lrn& op);
Kernel plain_kernel(const Norm& op);
Kernel plain_kernel(const Pool& op);
Kernel plain_kernel(const Rnn& op);
Kernel plain_kernel(const Softmax& op);

template <class Family>
std::vector<Candidate> candidates(const Family& op) {
  return {built_in("plain", [&op] { return make_runner(op, plain_kernel(op)); })};
}

// A kernel whose `run` takes typed pointers: run(T{}, tensor), with tensor(slot) null for kAbsent.
template <class Run>
Kernel typed_kernel(const Operator& op, Run run) {
  Kernel kernel{dense_tensors(op)};
  with_wide_type(compute_type(op), [&]<class T>(T) {
    kernel.run = [run](const std::vector<void*>& tensors, void*) {
      run(T{}, [&](std::size_t slot) {
        return slot < tensors.size() ? static_cast<T*>(tensors[slot]) : nullptr;
      });
    };
  });
  return kernel;
}

}  // namespace dnnbench::cpu
