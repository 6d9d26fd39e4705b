#pragma once

#include "ops/fields.h"
#include "ops/gemm_view.h"
#include "ops/product.h"

namespace dnnbench {

// d[b, m, n] = a[b, m, k] times b[b, k, n], row-major.
class Matmul final : public Product {
 public:
  // Positions in tensors().
  enum Tensor : std::uint8_t { kA, kB, kD };

  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  std::array<std::int64_t, 3> padding{};  // Unused elements after each stored row.

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "matmul"; }
  std::string spec() const override;
  std::vector<TensorSpec> tensors() const override;
  double flops() const override;
  Contraction contraction() const override;
  std::vector<std::string> simplifications() const override;

  // Throws Unsupported past the 32-bit sizes of BLAS.
  GemmView as_gemm() const;

 private:
  std::shared_ptr<Product> clone() const override { return std::make_shared<Matmul>(*this); }
  bool is_transposed(Tensor which) const {
    return which == kA ? transpose_a : which == kB && transpose_b;
  }
  Dims shape(Tensor which) const;
  std::int64_t row_length(Tensor which) const { return shape(which)[is_transposed(which) ? 1 : 2]; }
  std::int64_t leading(Tensor which) const { return row_length(which) + padding[which]; }
  Layout layout(Tensor which) const;
};

}  // namespace dnnbench
