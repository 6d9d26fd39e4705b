#include <algorithm>
#include <ranges>
#include <span>

#include "core/parallel.h"
#include "cpu/families.h"

namespace dnnbench::cpu {
namespace {

// The image cells of every window of a plane, one window after the other.
struct Members {
  Dims cells;
  Dims ends{0};

  explicit Members(const Pool& op) {
    for (std::int64_t window = 0; window < op.total(&ConvAxis::feature); ++window) {
      for (std::int64_t tap = 0; tap < op.total(&ConvAxis::taps); ++tap) add(op, window, tap);
      ends.push_back(std::ssize(cells));
    }
  }

  void add(const Pool& op, std::int64_t window, std::int64_t tap) {
    std::int64_t cell = 0;
    std::int64_t pitch = 1;
    for (const auto& axis : std::views::reverse(op.axes)) {
      const std::int64_t index =
          window % axis.feature * axis.stride + tap % axis.taps - axis.pad_begin;
      if (index < 0 || index >= axis.image) return;
      cell += index * pitch;
      pitch *= axis.image;
      window /= axis.feature;
      tap /= axis.taps;
    }
    cells.push_back(cell);
  }
};

// `y` is dy in the backward pass.
template <class T>
void run_plane(const Pool& op, const Members& members, const T* x, T* y, T* dx) {
  const std::int64_t taps = op.total(&ConvAxis::taps);
  for (std::size_t window = 0; window + 1 < members.ends.size(); ++window) {
    const std::span cells(members.cells.data() + members.ends[window],
                          members.cells.data() + members.ends[window + 1]);
    if (op.mode == PoolMode::max) {
      std::int64_t best = cells.front();
      for (const std::int64_t cell : cells)
        best = x[cell] > x[best] || std::isnan(x[cell]) ? cell : best;
      op.backward ? dx[best] += y[window] : y[window] = x[best];
      continue;
    }
    const auto divisor = static_cast<T>(op.mode == PoolMode::average ? std::ssize(cells) : taps);
    T sum = 0;
    for (const std::int64_t cell : cells)
      op.backward ? dx[cell] += y[window] / divisor : sum += x[cell];
    if (!op.backward) y[window] = sum / divisor;
  }
}

}  // namespace

Kernel plain_kernel(const Pool& op) {
  if (op.flops() / static_cast<double>(op.batch * op.channels) > 0x1p28)
    throw Unsupported("its table of windows would exceed 2 GiB");
  return typed_kernel(
      op, [&op, members = std::make_shared<const Members>(op)]<class T>(T, auto tensor) {
        const std::int64_t image = op.total(&ConvAxis::image);
        parallel_tasks(op.batch * op.channels, [&](std::int64_t plane, int) {
          T* const dx = op.backward ? tensor(kDx) + plane * image : nullptr;
          if (op.backward) std::fill_n(dx, image, T{0});
          run_plane<T>(op, *members, tensor(kX) + plane * image,
                       tensor(kY) + plane * op.total(&ConvAxis::feature), dx);
        });
      });
}

}  // namespace dnnbench::cpu
