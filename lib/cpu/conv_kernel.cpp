#include "cpu/conv_kernel.h"

#include "cpu/epilogue.h"
#include "cpu/families.h"
#include "cpu/winograd_matrices.h"
#include "ops/conv_gemm.h"

namespace dnnbench::cpu {

std::unique_ptr<Runner> make_runner(const Conv& conv, ConvKernel kernel) {
  Kernel general{dense_tensors(conv), kernel.scratch_bytes};
  for (const ConvTensor which : {kImage, kFilter, kFeature})
    general.tensors[which].layout = kernel.layouts[which];
  general.run = [run = std::move(kernel.run)](const std::vector<void*>& tensors, void* scratch) {
    run({tensors[kImage], tensors[kFilter], tensors[kFeature]}, scratch);
  };
  if (conv.may_repack_filter()) general.repacked = kFilter;
  return make_runner(conv, std::move(general));
}

std::array<Layout, 3> channels_last_layouts(const Conv& conv, std::string_view filter) {
  const std::vector<TensorSpec> specs = conv.tensors();
  const std::string& axes = specs[kFilter].axes;
  return {Layout::channels_last(specs[kImage].layout.shape),
          AxisOrder::parse(filter, axes).apply(specs[kFilter].layout.shape, axes),
          Layout::channels_last(specs[kFeature].layout.shape)};
}

std::vector<Candidate> candidates(const Conv& conv) {
  std::vector<Candidate> all;
  const auto add = [&](std::string name, std::string_view unsupported, Transform transform,
                       auto kernel) {
    Candidate& candidate = all.emplace_back(built_in(std::move(name), [&conv, kernel] {
      return fused_runner(conv, [&](const Product& sums) {
        const auto& unfused = dynamic_cast<const Conv&>(sums);
        return make_runner(unfused, kernel(unfused));
      });
    }));
    candidate.unsupported = unsupported;
    candidate.arithmetic.transform = transform;
    candidate.recommended = transform == Transform::none;
  };
  std::string_view no_winograd = has_winograd_shape(conv) ? "" : kNotWinogradShape;
  if (size_of(conv.types.input) == 1) no_winograd = "Winograd is not offered for 8-bit types";
  add("gemm", has_gemm_shape(conv) ? "" : kNotGemmShape, Transform::none, gemm_kernel);
  add("direct", "", Transform::none, direct_kernel);
  add("im2col", "", Transform::none, im2col_kernel);
  add("winograd2", no_winograd, Transform::winograd2,
      [](const Conv& same) { return winograd_kernel(same, 2); });
  add("winograd4", no_winograd, Transform::winograd4,
      [](const Conv& same) { return winograd_kernel(same, 4); });
  return all;
}

}  // namespace dnnbench::cpu
