#pragma once

#include "ops/formula.h"
#include "ops/spatial.h"

namespace dnnbench {

// y = x / (k + alpha / size (sum of x^2 over a window of channels))^beta. The window reaches
// (size - 1) / 2 channels back and the rest forward. Its tensors are those of unary_tensors().
class Lrn final : public Formula {
 public:
  Spatial images;
  std::int64_t size = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 2;
  bool wrap = false;         // A window that leaves its segment comes back in at the other end.
  std::int64_t segment = 0;  // Windows stay within runs of this many channels; 0 for all.
  bool backward = false;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes() { return forward_and_backward(); }
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "lrn"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override {
    return static_cast<double>(volume(images.shape)) *
           static_cast<double>((backward ? 4 : 2) * size + 4);
  }
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;

  std::int64_t segment_size() const { return segment > 0 ? segment : images.shape[1]; }
};

}  // namespace dnnbench
