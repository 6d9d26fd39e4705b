#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include "backend/backend.h"
#include "ops/gemm_view.h"
#include "ops/product.h"

namespace dnnbench::cuda {

void check(cublasStatus_t status);

cudaDataType_t cuda_type(DataType type);

inline cublasOperation_t operation(const MatrixView& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// The alignment that tensors are declared with.
inline constexpr std::uint32_t kCublasAlignment = 16;

struct CublasContext {
  cublasHandle_t handle = nullptr;
  cublasLtHandle_t lt = nullptr;
  cudaStream_t stream = nullptr;
  Device* device = nullptr;
  std::int64_t workspace_limit = 0;
};

// A GEMM with the types, scalars and epilogue that both APIs take.
struct Gemm {
  GemmView view;
  Precision precision;
  AffinePost post;
  std::size_t workspace_bytes = 0;  // The most that a proposal may use.

  // Throws Unsupported unless the problem is one GEMM with an epilogue that cuBLASLt has.
  static Gemm of(const Operator& op, std::int64_t workspace_limit);

  DataType scalar_type() const;
  cublasComputeType_t compute_type() const;
  Arithmetic arithmetic(bool tensor_cores) const;

  // Calls `call` with pointers to alpha and beta.
  template <class Call>
  void with_scalars(Call call) const {
    with_type(scalar_type(), [&]<class T>(T) {
      const T alpha = narrow<T>(post.alpha);
      const T beta = narrow<T>(post.add ? post.add->a : 0);
      check(call(&alpha, &beta));
    });
  }
};

// cuBLAS's own choice.
Candidate gemm_candidate(const CublasContext& context, const Gemm& gemm);

}  // namespace dnnbench::cuda
