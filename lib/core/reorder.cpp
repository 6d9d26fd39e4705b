#include "core/reorder.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "core/simd.h"
#include "core/walk.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kGrain = 1 << 15;
constexpr std::int64_t kTile = 16;

template <class From, class To>
void copy_runs(const From* source, To* target, const Walk& walk) {
  const WalkAxis inner = walk.axes[walk.rank - 1];
  parallel_ranges(walk.elements, kGrain, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&](auto) {
      for_each_run(walk, begin, end, [&](WalkPosition at, std::int64_t count) {
        if (inner.source_stride == 1 && inner.target_stride == 1) {
          return convert(source + at.source, target + at.target, count);
        }
        for (std::int64_t i = 0; i < count; ++i) {
          target[at.target + i * inner.target_stride] =
              convert<To>(source[at.source + i * inner.source_stride]);
        }
      });
    });
  });
}

// Rows of the source become columns of the target. Fixed sizes let the compiler use shuffles.
template <class From, class To>
void transpose_tile(const From* source, std::int64_t source_stride, To* target,
                    std::int64_t target_stride, std::int64_t rows, std::int64_t columns) {
  if (rows < kTile || columns < kTile) {
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        target[column * target_stride + row] = convert<To>(source[row * source_stride + column]);
      }
    }
    return;
  }
  alignas(64) std::array<To, kTile * kTile> tile;
  alignas(64) std::array<To, kTile * kTile> turned;
  for (std::int64_t row = 0; row < kTile; ++row) {
    convert(source + row * source_stride, &tile[row * kTile], kTile);
  }
  for (std::int64_t column = 0; column < kTile; ++column) {
#pragma GCC unroll 16
    for (std::int64_t row = 0; row < kTile; ++row) {
      turned[column * kTile + row] = tile[row * kTile + column];
    }
  }
  for (std::int64_t column = 0; column < kTile; ++column) {
    std::memcpy(target + column * target_stride, &turned[column * kTile], kTile * sizeof(To));
  }
}

// `across` is the axis along which the source is contiguous; the target's is the last.
template <class From, class To>
void transpose(const From* source, To* target, Walk walk, int across) {
  const WalkAxis columns = walk.axes[across];
  const WalkAxis rows = walk.axes[--walk.rank];
  // What remains is a walk over strips, each kTile target rows high.
  const std::int64_t strips = ceil_div(columns.extent, kTile);
  std::rotate(walk.axes + across, walk.axes + across + 1, walk.axes + walk.rank);
  walk.axes[walk.rank - 1] = {strips, columns.target_stride * kTile, kTile};
  walk.elements = walk.elements / rows.extent / columns.extent * strips;

  const std::int64_t grain = ceil_div(kGrain, rows.extent * kTile);
  parallel_ranges(walk.elements, grain, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&](auto) {
      for (std::int64_t strip = begin; strip < end; ++strip) {
        const WalkPosition at = walk.at(strip);
        const std::int64_t width = std::min(kTile, columns.extent - strip % strips * kTile);
        for (std::int64_t row = 0; row < rows.extent; row += kTile) {
          transpose_tile(source + at.source + row * rows.source_stride, rows.source_stride,
                         target + at.target + row, columns.target_stride,
                         std::min(kTile, rows.extent - row), width);
        }
      }
    });
  });
}

}  // namespace

void reorder(const TensorView& source, void* target, DataType type, const Layout& layout) {
  const Walk walk = plan_walk(layout, source.layout);
  const int last = walk.rank - 1;
  int across = 0;
  while (across < last && walk.axes[across].source_stride != 1) ++across;
  with_type(source.type, [&]<class From>(From) {
    with_type(type, [&]<class To>(To) {
      const auto* from = static_cast<const From*>(source.data);
      if constexpr (!Convertible<From, To>) {
        throw Error("there is no conversion from {} to {}", name(source.type), name(type));
      } else if (across < last && walk.axes[last].target_stride == 1) {
        transpose(from, static_cast<To*>(target), walk, across);
      } else {
        copy_runs(from, static_cast<To*>(target), walk);
      }
    });
  });
}

}  // namespace dnnbench
