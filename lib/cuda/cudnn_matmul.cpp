#include "cuda/cudnn_families.h"
#include "cuda/cudnn_graph.h"

namespace dnnbench::cuda {

std::vector<EngineGraph> graphs(const CudnnContext& context, const Matmul& matmul) {
  GraphBuilder builder(context, matmul);
  const Descriptor sums = builder.sums_of(matmul);
  builder.add(Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                  .set(CUDNN_ATTR_OPERATION_MATMUL_DESC,
                       Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                           .set(CUDNN_ATTR_MATMUL_COMP_TYPE, cudnn_compute_type(matmul.types))
                           .finalize())
                  .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, builder.tensor(Matmul::kA))
                  .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, builder.tensor(Matmul::kB))
                  .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, sums));
  builder.add_steps(matmul, sums);
  return {builder.finish()};
}

}  // namespace dnnbench::cuda
