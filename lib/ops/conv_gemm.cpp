#include "ops/conv_gemm.h"

#include <algorithm>
#include <limits>

namespace dnnbench {
namespace {

// One loop of the convolution, with its stride in each tensor; 0 where it does not index it.
struct Loop {
  std::int64_t extent = 1;
  std::array<std::int64_t, 3> strides{};
};

bool is_pointwise(const ConvAxis& axis) {
  return axis.taps == 1 && axis.feature == axis.image && (axis.stride == 1 || axis.image == 1);
}

std::vector<Loop> loops_of(const Conv& conv, const std::array<Layout, 3>& layouts) {
  const Dims& image = layouts[kImage].strides;
  const Dims& filter = layouts[kFilter].strides;
  const Dims& feature = layouts[kFeature].strides;
  const std::int64_t inputs = conv.image_channels_per_group();
  const std::int64_t outputs = conv.feature_channels_per_group();
  std::vector<Loop> loops{
      {conv.batch, {image[0], 0, feature[0]}},
      {conv.groups, {image[1] * inputs, filter[0] * outputs, feature[1] * outputs}},
      {inputs, {image[1], filter[1], 0}},
      {outputs, {0, filter[0], feature[1]}}};
  for (std::size_t i = 2; i < image.size(); ++i) {
    const ConvAxis& axis = conv.axes[i + 1 - conv.rank];
    loops.push_back({axis.feature, {image[i], 0, feature[i]}});
    loops.push_back({axis.taps, {image[i], filter[i], 0}});
  }
  std::erase_if(loops, [](const Loop& loop) { return loop.extent == 1; });
  return loops;
}

// Joins two loops if one continues the other in every tensor.
bool merge_once(std::vector<Loop>& loops) {
  for (Loop& inner : loops) {
    const auto outer = std::ranges::find_if(loops, [&](const Loop& loop) {
      return std::ranges::equal(
          loop.strides, inner.strides,
          [&](std::int64_t far, std::int64_t near) { return far == near * inner.extent; });
    });
    if (outer != loops.end()) {
      inner.extent *= outer->extent;
      loops.erase(outer);
      return true;
    }
  }
  return false;
}

// Removes the loop that `absent` lacks and that moves least in `present`.
Loop take_loop(std::vector<Loop>& loops, ConvTensor absent, ConvTensor present) {
  auto best = loops.end();
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    if (loop->strides[absent] != 0) continue;
    if (best == loops.end() || loop->strides[present] < best->strides[present]) best = loop;
  }
  if (best == loops.end()) return {};
  const Loop taken = *best;
  loops.erase(best);
  return taken;
}

std::optional<MatrixView> matrix(ConvTensor tensor, const Loop& rows, const Loop& columns,
                                 const Loop& batch) {
  const bool transposed = rows.extent > 1 && rows.strides[tensor] != 1;
  const Loop& inner = transposed ? columns : rows;
  const Loop& outer = transposed ? rows : columns;
  const std::int64_t leading = outer.extent > 1 ? outer.strides[tensor] : inner.extent;
  if (inner.extent > 1 && inner.strides[tensor] != 1) return std::nullopt;
  if (std::max({leading, outer.extent, batch.extent}) > std::numeric_limits<int>::max())
    return std::nullopt;
  return MatrixView{tensor, transposed, leading, batch.strides[tensor]};
}

}  // namespace

bool has_gemm_shape(const Conv& conv) {
  return std::ranges::all_of(conv.axes, [&](const ConvAxis& axis) {
    const bool whole = axis.taps == axis.image && axis.feature == 1 && !conv.flip;
    return axis.pad_begin == 0 && (is_pointwise(axis) || (whole && axis.dilation == 1));
  });
}

std::optional<GemmView> as_gemm(const Conv& conv, const std::array<Layout, 3>& layouts) {
  const auto blocked = [](const Layout& layout) { return layout.block > 1; };
  if (!has_gemm_shape(conv) || std::ranges::any_of(layouts, blocked)) return std::nullopt;
  std::vector<Loop> merged = loops_of(conv, layouts);
  while (merge_once(merged)) {
  }
  const ConvTensor result = conv.computed();
  // Exchanging the operands transposes the result, which BLAS cannot do by itself.
  for (const int turn : {1, 2}) {
    const auto left = static_cast<ConvTensor>((result + turn) % 3);
    const auto right = static_cast<ConvTensor>((result + 3 - turn) % 3);
    std::vector<Loop> loops = merged;
    const Loop m = take_loop(loops, right, result);
    const Loop n = take_loop(loops, left, result);
    const Loop k = take_loop(loops, result, left);
    const Loop batch = loops.empty() ? Loop{} : loops.front();
    if (loops.size() > 1 || (batch.extent > 1 && batch.strides[result] == 0)) break;
    const auto a = matrix(left, m, k, batch);
    const auto b = matrix(right, k, n, batch);
    const auto c = matrix(result, m, n, batch);
    if (a && b && c && !c->transposed)
      return GemmView{batch.extent, m.extent, n.extent, k.extent, *a, *b, *c};
  }
  return std::nullopt;
}

}  // namespace dnnbench
