#include <algorithm>

#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "cpu/families.h"

namespace dnnbench::cpu {
namespace {

// One segment of one image, as [channel, cell].
template <class T>
struct Segment {
  const Lrn& op;
  std::int64_t channels;
  std::int64_t cells;

  // For each channel, the sum of `terms` from `back` channels before it on, over the window's size.
  std::vector<T> window_sums(const std::vector<T>& terms, std::int64_t back) const {
    std::vector<T> sums(terms.size());
    const auto add = [&](std::int64_t shift) {
      for (std::int64_t i = std::max<std::int64_t>(-shift, 0) * cells,
                        end = std::min(channels - shift, channels) * cells;
           i < end; ++i)
        sums.begin()[i] += terms.begin()[i + shift * cells];
    };
    for (std::int64_t shift = -back; shift < op.size - back; ++shift) {
      add(shift);
      if (op.wrap && shift != 0) add(shift < 0 ? shift + channels : shift - channels);
    }
    return sums;
  }

  void run(const T* __restrict x, const T* __restrict dy, T* __restrict result) const {
    const auto count = static_cast<std::size_t>(channels * cells);
    const auto weight = static_cast<T>(op.alpha / static_cast<double>(op.size));
    const auto beta = static_cast<T>(op.beta);
    const auto k = static_cast<T>(op.k);
    std::vector<T> terms(count);
    for (std::size_t i = 0; i < count; ++i) terms[i] = x[i] * x[i];
    const std::vector<T> squares = window_sums(terms, (op.size - 1) / 2);
    const T* const own = op.backward ? dy : x;
    for (std::size_t i = 0; i < count; ++i)
      result[i] = own[i] * std::exp(-beta * std::log(k + weight * squares[i]));
    if (!op.backward) return;
    for (std::size_t i = 0; i < count; ++i) terms[i] = result[i] * x[i] / (k + weight * squares[i]);
    const std::vector<T> ratios = window_sums(terms, op.size / 2);
    for (std::size_t i = 0; i < count; ++i) result[i] -= 2 * weight * beta * x[i] * ratios[i];
  }
};

}  // namespace

Kernel plain_kernel(const Lrn& op) {
  return typed_kernel(op, [&op]<class T>(T, auto tensor) {
    const Segment<T> segment{op, op.segment_size(), op.images.cells()};
    const std::int64_t size = segment.channels * segment.cells;
    parallel_tasks(volume(op.images.shape) / size, [&](std::int64_t index, int) {
      vectorized([&](auto) {
        segment.run(tensor(kX) + index * size, op.backward ? tensor(kDy) + index * size : nullptr,
                    tensor(op.backward ? kDx : kY) + index * size);
      });
    });
  });
}

}  // namespace dnnbench::cpu
