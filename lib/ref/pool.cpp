// Each output is the maximum or the average of the real elements of its window. Each gradient goes
// to the window's maximum, or in equal parts to all of them.
#include <algorithm>

#include "core/parallel.h"
#include "ref/formulas.h"

namespace dnnbench {
namespace {

// For each output cell of a plane, the image cells in its window.
class Windows {
 public:
  explicit Windows(const Pool& op) : axes_(op.axes) {}

  template <class Visit>
  void for_each(Visit visit) const {
    std::int64_t cell = 0;
    for (std::int64_t d = 0; d < axes_[0].feature; ++d) {
      for (std::int64_t h = 0; h < axes_[1].feature; ++h) {
        for (std::int64_t w = 0; w < axes_[2].feature; ++w)
          visit(cell++,
                Box{{range(0, d), range(1, h), range(2, w)}, axes_[1].image, axes_[2].image});
      }
    }
  }

  struct Box {
    std::array<std::pair<std::int64_t, std::int64_t>, 3> ranges;
    std::int64_t height;
    std::int64_t width;

    std::int64_t size() const {
      return (ranges[0].second - ranges[0].first) * (ranges[1].second - ranges[1].first) *
             (ranges[2].second - ranges[2].first);
    }

    template <class Visit>
    void for_each(Visit visit) const {
      for (std::int64_t d = ranges[0].first; d < ranges[0].second; ++d) {
        for (std::int64_t h = ranges[1].first; h < ranges[1].second; ++h) {
          for (std::int64_t w = ranges[2].first; w < ranges[2].second; ++w)
            visit((d * height + h) * width + w);
        }
      }
    }
  };

 private:
  std::pair<std::int64_t, std::int64_t> range(std::size_t which, std::int64_t position) const {
    const ConvAxis& axis = axes_[which];
    const std::int64_t start = position * axis.stride - axis.pad_begin;
    return {std::max<std::int64_t>(start, 0), std::min(start + axis.taps, axis.image)};
  }

  std::array<ConvAxis, 3> axes_;
};

// Windows with several equal maxima.
struct Ties {
  double windows = 0;
  double shares = 0;  // Of a window's gradient that one maximum gets, summed.

  void add(const Ties& other) {
    windows += other.windows;
    shares += other.shares;
  }
  // Every maximum has slack for the whole gradient, but chance moves it to only one of them.
  double sigmas() const { return 30 * (windows > 0 ? std::sqrt(2 * shares / windows) : 1); }
};

struct Plane {
  const Pool& op;
  const Roundoffs& errors;
  const double* x;
  double* values;
  double* slack;

  double divisor(const Windows::Box& box) const {
    return static_cast<double>(op.mode == PoolMode::average ? box.size()
                                                            : op.total(&ConvAxis::taps));
  }

  double largest(const Windows::Box& box) const {
    double found = -HUGE_VAL;
    box.for_each([&](std::int64_t at) { found = std::max(found, x[at]); });
    return found;
  }

  void forward() const {
    const std::int64_t taps = op.total(&ConvAxis::taps);
    const double relative =
        std::min(static_cast<double>(taps + 2) * errors.compute, kSigmas * errors.sum(taps));
    Windows(op).for_each([&](std::int64_t cell, const Windows::Box& box) {
      double sum = 0;
      double sizes = 0;
      if (op.mode != PoolMode::max || op.propagates_nan) {
        box.for_each([&](std::int64_t at) {
          sum += x[at];
          sizes += std::abs(x[at]);
        });
      }
      values[cell] = op.mode == PoolMode::max ? largest(box) : sum / divisor(box);
      slack[cell] = op.mode == PoolMode::max ? 0 : relative * sizes / divisor(box);
      if (!std::isnan(sum)) return;
      values[cell] = 0;
      slack[cell] = kMustBeNan;
    });
  }

  Ties backward(const double* dy) const {
    Ties tied;
    // Overlapping windows may be added up in the output itself.
    double overlap = 1;
    for (const ConvAxis& axis : op.axes)
      overlap *= static_cast<double>(std::min(ceil_div(axis.taps, axis.stride), axis.feature));
    const double relative =
        (overlap + 2) * errors.compute +
        (overlap > 1 ? std::min(overlap, 4 * std::sqrt(overlap)) * errors.stored : 0);
    const double least = overlap > 1 ? errors.storing(0) : 0;
    Windows(op).for_each([&](std::int64_t cell, const Windows::Box& box) {
      const auto give = [&](std::int64_t at, double part) {
        values[at] += part;
        slack[at] += relative * std::abs(part) + least;
      };
      if (op.mode != PoolMode::max)
        return box.for_each(
            [&, part = dy[cell] / divisor(box)](std::int64_t at) { give(at, part); });
      const double peak = largest(box);
      int ties = 0;
      box.for_each([&](std::int64_t at) { ties += x[at] == peak ? 1 : 0; });
      if (ties > 1) tied.add({1, 1.0 / ties});
      // Libraries credit any one of equal maxima, or all, or each with a share.
      box.for_each([&](std::int64_t at) {
        if (x[at] != peak) return;
        give(at, dy[cell] / ties);
        if (ties > 1) slack[at] += (1 + relative) * std::abs(dy[cell]);
      });
    });
    return tied;
  }
};

}  // namespace

BoundedTensors bounded_outputs(const Pool& op, const Assignment& task) {
  const Memory x = task.input(kX);
  const Memory dy = task.input(op.backward ? std::size_t{kDy} : kAbsent);
  BoundedTensors outputs = op.backward ? task.outputs(0) : task.outputs();
  const std::int64_t images = op.total(&ConvAxis::image);
  const std::int64_t features = op.total(&ConvAxis::feature);
  std::vector<Ties> ties(static_cast<std::size_t>(thread_count()));
  parallel_tasks(op.batch * op.channels, [&](std::int64_t index, int thread) {
    const std::int64_t first = index * (op.backward ? images : features);
    const Plane plane{op, task.errors, as<double>(x) + index * images,
                      as<double>(outputs.back().values) + first,
                      as<double>(outputs.back().slack) + first};
    op.backward ? ties.begin()[thread].add(plane.backward(as<double>(dy) + index * features))
                : plane.forward();
  });
  Ties all;
  for (const Ties& part : ties) all.add(part);
  // They may not credit none.
  if (op.backward && op.mode == PoolMode::max)
    outputs.back().noise = {.bias = 0.2, .sigmas = all.sigmas(), .may_grow = true};
  return outputs;
}

}  // namespace dnnbench
