#include "ref/matmul.h"

#include "core/blas.h"
#include "core/parallel.h"

namespace dnnbench {
namespace {

// Each tile repacks its strips of both factors, so tiles should be large.
constexpr std::int64_t kTileSide = 4096;

}  // namespace

double plain_element(const Matmul& matmul, const Inputs& inputs, const Dims& coordinate) {
  const std::int64_t row = coordinate[0] * matmul.m + coordinate[1];
  double sum = 0;
  for (std::int64_t i = 0; i < matmul.k; ++i) {
    sum += inputs[Matmul::kA].at(row * matmul.k + i) *
           inputs[Matmul::kB].at((coordinate[0] * matmul.k + i) * matmul.n + coordinate[2]);
  }
  return sum;
}

void fast_output(const Matmul& matmul, const Inputs& inputs, DataType type, void* output,
                 const Layout& layout) {
  const std::int64_t m = matmul.m;
  const std::int64_t n = matmul.n;
  const std::int64_t k = matmul.k;
  if (std::max(k, layout.strides[1]) > INT32_MAX)
    throw Unsupported("BLAS has 32-bit sizes; a lower --reference-budget samples instead");
  const auto generate = [&](Matmul::Tensor which, const Dims& shape) {
    Memory data = allocate_scratch(volume(shape) * size_of(type));
    inputs[which].write(data.get(), type, Layout::row_major(shape));
    return data;
  };
  const Memory a = generate(Matmul::kA, {matmul.batch, m, k});
  const Memory b = generate(Matmul::kB, {matmul.batch, k, n});
  const std::int64_t height = balanced_piece(m, kTileSide, m >= n ? matmul.batch : thread_count());
  const std::int64_t strips = matmul.batch * ceil_div(m, height);
  const std::int64_t width = balanced_piece(n, kTileSide, strips);
  with_wide_type(type, [&]<class T>(T) {
    parallel_tasks(strips * ceil_div(n, width), [&](std::int64_t task, int) {
      const std::int64_t item = task % strips % matmul.batch;
      const std::int64_t row = task % strips / matmul.batch * height;
      const std::int64_t column = task / strips * width;
      gemm<T>(std::min(height, m - row), std::min(width, n - column), k,
              {as<T>(a) + (item * m + row) * k, k}, {as<T>(b) + item * k * n + column, n},
              static_cast<T*>(output) + item * layout.strides[0] + row * layout.strides[1] + column,
              layout.strides[1]);
    });
  });
}

}  // namespace dnnbench
