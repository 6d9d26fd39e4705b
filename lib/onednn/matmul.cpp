#include "onednn/families.h"
#include "onednn/fusion.h"

namespace dnnbench::onednn {

std::vector<Candidate> candidates(const dnnl::engine& engine, const Matmul& matmul) {
  const std::vector<TensorSpec> specs = matmul.tensors();
  const dnnl::memory::desc a = describe_tensor(specs[Matmul::kA]);
  const dnnl::memory::desc b = describe_tensor(specs[Matmul::kB]);
  const dnnl::memory::desc d = describe_tensor(specs[Matmul::kD]);
  const Fusion fusion = fuse(matmul, 3, false);
  Arguments arguments = fusion.arguments;
  arguments.insert(
      arguments.end(),
      {{DNNL_ARG_SRC, Matmul::kA, a},
       {.id = DNNL_ARG_WEIGHTS, .tensor = Matmul::kB, .stored = b, .names_reorder = true},
       {DNNL_ARG_DST, Matmul::kD, d, true}});
  Search search(matmul, std::move(arguments));
  search.add_all(
      dnnl::matmul::primitive_desc(engine, a, b, fusion.bias, d, fusion.attributes, true), true);
  search.add_all(dnnl::matmul::primitive_desc(engine, a, in_any_layout(b), fusion.bias, d,
                                              fusion.attributes, true),
                 false);
  return search.take();
}

}  // namespace dnnbench::onednn
