#pragma once

#include "ops/formula.h"
#include "ops/post.h"
#include "ops/spatial.h"

namespace dnnbench {

enum class NormKind : std::uint8_t { batch, layer, rms };
enum class NormPass : std::uint8_t { train, infer, backward };

// y = activation(scale (x - mean) / sqrt(variance + eps) + bias + z), with the statistics of groups
// of elements. RMS norm takes the mean to be 0.
class Norm final : public Formula {
 public:
  struct Slots {
    std::size_t x = 0, scale = kAbsent, bias = kAbsent, z = kAbsent;
    std::size_t running_mean = kAbsent, running_var = kAbsent;
    std::size_t y = kAbsent, mean = kAbsent, inv_std = kAbsent;
    std::size_t new_running_mean = kAbsent, new_running_var = kAbsent;
    std::size_t dy = kAbsent, dx = kAbsent, dscale = kAbsent, dbias = kAbsent, dz = kAbsent;
  };

  // Row-major x as [outer, groups, inner].
  struct Grouping {
    std::int64_t outer;
    std::int64_t groups;
    std::int64_t inner;

    std::int64_t members() const { return outer * inner; }
  };

  NormKind kind = NormKind::batch;
  NormPass pass = NormPass::train;
  Spatial images;  // For layer and RMS norm, n rows of c columns.
  double eps = 1e-5;
  double momentum = 0.1;
  bool per_activation = false;
  bool no_bias = false;
  bool has_add = false;
  std::optional<PostStep> activation;

  static OperatorPtr parse(Fields& fields, NormKind kind);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed, NormKind kind);

  std::string_view family() const override {
    return std::array{"batchnorm", "layernorm", "rmsnorm"}[static_cast<std::size_t>(kind)];
  }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override { return describe().first; }
  double flops() const override;
  std::vector<Scenario> scenarios() const override;
  std::vector<std::string> simplifications() const override;

  Slots slots() const { return describe().second; }
  Grouping grouping() const;
  // Batch norm has a scale and a bias per group, and the others one per column.
  bool is_batch() const { return kind == NormKind::batch; }
  bool uses_running_statistics() const { return is_batch() && pass == NormPass::infer; }

 private:
  std::pair<std::vector<TensorSpec>, Slots> describe() const;
};

}  // namespace dnnbench
