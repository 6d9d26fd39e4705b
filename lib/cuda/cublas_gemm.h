#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include "backend/backend.h"
#include "ops/conv_gemm.h"

namespace dnnbench::cuda {

void check(cublasStatus_t status);

struct CublasContext {
  cublasHandle_t handle = nullptr;
  cublasLtHandle_t lt = nullptr;
  cudaStream_t stream = nullptr;
  std::int64_t workspace_limit = 0;
};

// cuBLAS's own GEMM, then the configurations that cuBLASLt's heuristic proposes.
std::vector<Candidate> gemm_candidates(const CublasContext& context, const GemmView& view,
                                       const Precision& precision);

}  // namespace dnnbench::cuda
