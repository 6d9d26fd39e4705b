// Matmul, and the convolutions that are one GEMM as they stand.
#include "core/blas.h"
#include "core/parallel.h"
#include "cpu/conv_kernel.h"
#include "cpu/epilogue.h"
#include "cpu/families.h"
#include "ops/conv_gemm.h"

namespace dnnbench::cpu {
namespace {

// A column-major product is the row-major product of its operands in the other order.
template <class T>
void run_gemm(const GemmView& view, std::span<void* const> tensors) {
  const bool split_m = view.m > view.n;
  const std::int64_t length = split_m ? view.m : view.n;
  const std::int64_t piece = balanced_piece(length, 2048, view.batch);
  const std::int64_t pieces = ceil_div(length, piece);
  parallel_tasks(view.batch * pieces, [&](std::int64_t task, int) {
    const std::int64_t begin = task % pieces * piece;
    const std::int64_t size = std::min(piece, length - begin);
    const std::int64_t row = split_m ? begin : 0;
    const std::int64_t column = split_m ? 0 : begin;
    const auto at = [&](const MatrixView& matrix, std::int64_t i, std::int64_t j) {
      return static_cast<T*>(tensors[matrix.tensor]) + task / pieces * matrix.batch_stride +
             (matrix.transposed ? i * matrix.leading + j : j * matrix.leading + i);
    };
    gemm<T>(split_m ? view.n : size, split_m ? size : view.m, view.k,
            {at(view.b, 0, column), view.b.leading, view.b.transposed},
            {at(view.a, row, 0), view.a.leading, view.a.transposed}, at(view.c, row, column),
            view.c.leading);
  });
}

// The problem's own layouts if they serve, and otherwise ones to convert to.
std::optional<GemmView> choose_layouts(const Conv& conv, std::array<Layout, 3>& layouts) {
  std::array<Layout, 3> channels_first = layouts_of(conv.tensors());
  for (Layout& layout : channels_first) layout = Layout::row_major(layout.shape);
  for (const auto& choice :
       {layouts_of(conv.tensors()), channels_last_layouts(conv, "ohwi"), channels_first}) {
    layouts = choice;
    if (auto view = as_gemm(conv, choice)) return view;
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Runner> matmul_runner(const Product& sums) {
  const GemmView view = dynamic_cast<const Matmul&>(sums).as_gemm();
  Kernel kernel{sums.tensors()};
  for (TensorSpec& spec : kernel.tensors) spec.type = compute_type(sums);
  with_wide_type(compute_type(sums), [&]<class T>(T) {
    kernel.run = [view](const std::vector<void*>& tensors, void*) { run_gemm<T>(view, tensors); };
  });
  return make_runner(sums, std::move(kernel));
}

std::vector<Candidate> candidates(const Matmul& matmul) {
  return {built_in("gemm", [&matmul] { return fused_runner(matmul, matmul_runner); })};
}

ConvKernel gemm_kernel(const Conv& conv) {
  ConvKernel kernel;
  const std::optional<GemmView> view = choose_layouts(conv, kernel.layouts);
  if (!view) throw Unsupported("it is not one GEMM in any layout");
  with_wide_type(compute_type(conv), [&]<class T>(T) {
    kernel.run = [gemm = *view](const std::array<void*, 3>& tensors, void*) {
      run_gemm<T>(gemm, tensors);
    };
  });
  return kernel;
}

}  // namespace dnnbench::cpu
