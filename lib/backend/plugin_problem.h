#pragma once

#include <dnnbench/plugin.h>

#include "ops/operator.h"

namespace dnnbench {

// An operator in the terms of the C interface, with the storage that those point to.
class ProblemView {
 public:
  explicit ProblemView(const Operator& op);
  ProblemView(const ProblemView&) = delete;
  ProblemView& operator=(const ProblemView&) = delete;

  const dnnbench_problem* get() const { return &problem_; }

 private:
  void describe_family(const Operator& op);

  std::string family_;
  std::string spec_;
  std::vector<TensorSpec> specs_;
  std::vector<dnnbench_tensor> tensors_;
  std::vector<dnnbench_step> steps_;
  dnnbench_conv conv_{};
  dnnbench_attention attention_{};
  dnnbench_problem problem_{};
};

}  // namespace dnnbench
