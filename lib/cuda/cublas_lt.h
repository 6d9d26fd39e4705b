#pragma once

#include "cuda/cublas_gemm.h"

namespace dnnbench::cuda {

// A GEMM as cuBLASLt takes it. Making one needs no device.
struct LtDescriptors {
  explicit LtDescriptors(const Gemm& gemm);

  template <class T>
  void set(cublasLtMatmulDescAttributes_t name, const T& value) {
    check(
        cublasLtMatmulDescSetAttribute(&matmul, name, static_cast<const void*>(&value), sizeof(T)));
  }

  cublasLtMatmulDescOpaque_t matmul{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t c{};
  cublasLtMatrixLayoutOpaque_t d{};
  DataType c_type;
};

// What cuBLASLt's heuristic proposes, and then a configuration of each other algorithm id.
std::vector<Candidate> lt_candidates(const CublasContext& context, const Gemm& gemm);

// Each algorithm id with all of its configurations.
std::vector<Space> lt_spaces(const CublasContext& context, const Gemm& gemm);

}  // namespace dnnbench::cuda
