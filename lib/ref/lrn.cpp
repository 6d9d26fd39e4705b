//   s[c] = k + alpha / size (sum of x^2 over the window of c)      y = x s^-beta
//   dx[c] = dy[c] s[c]^-beta - 2 alpha beta / size x[c] (sum of dy y / s over the windows with c)
#include "core/parallel.h"
#include "core/simd.h"
#include "core/vector_math.h"
#include "ref/formulas.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kCellsPerTask = 256;

// Calls visit(member) for each channel in the window of `channel`.
template <class Visit>
void for_each_in_window(const Lrn& op, std::int64_t channel, Visit visit) {
  const std::int64_t length = op.segment_size();
  for (std::int64_t step = 0; step < op.size; ++step) {
    const std::int64_t place = channel % length - (op.size - 1) / 2 + step;
    if (op.wrap || (place >= 0 && place < length))
      visit(channel / length * length + (place + length) % length);
  }
}

// All channels of some cells of one image.
struct Columns {
  const Lrn& op;
  const Roundoffs& errors;
  std::int64_t first;
  std::int64_t cells;
  std::int64_t pitch;

  double* of(const Memory& tensor, std::int64_t channel) const {
    return as<double>(tensor) + first + channel * pitch;
  }

  void run(const Memory& x, const Memory& dy, const BoundedTensor& result) const {
    const std::int64_t channels = op.images.shape[1];
    const double weight = op.alpha / static_cast<double>(op.size);
    const double beta = op.beta;
    // A backward kernel reads s and y as the forward one has stored them.
    const double rounding = (beta + 1) * (static_cast<double>(op.size) + 4) * errors.compute +
                            (op.backward ? (beta + 2) * errors.stored : 0);
    const double functions = errors.functions;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      std::fill_n(of(result.values, channel), cells, 0);
      std::fill_n(of(result.slack, channel), cells, 0);
    }
    // A kernel may slide its sums along the channels, which leaves the roundings of earlier ones.
    std::array<double, kCellsPerTask> largest_s{};
    std::array<double, kCellsPerTask> largest_term{};
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const double sliding = 2 * std::sqrt(static_cast<double>(channel)) * errors.compute;
      std::array<double, kCellsPerTask> s{};
      std::array<double, kCellsPerTask> power;
      std::array<double, kCellsPerTask> relative;
      for_each_in_window(op, channel, [&](std::int64_t member) {
        for (std::int64_t i = 0; i < cells; ++i) s[i] += of(x, member)[i] * of(x, member)[i];
      });
      for (std::int64_t i = 0; i < cells; ++i) {
        s[i] = op.k + weight * s[i];
        const double exponent = beta * std::log(s[i]);
        power[i] = std::exp(-exponent);
        largest_s[i] = largest_s[i] > s[i] ? largest_s[i] : s[i];
        relative[i] = rounding + functions * (1 + std::abs(exponent)) +
                      (beta + 1) * sliding * (largest_s[i] - op.k) / s[i];
      }
      const auto add = [&](std::int64_t target, auto term) {
        double* __restrict const values = of(result.values, target);
        double* __restrict const slack = of(result.slack, target);
        for (std::int64_t i = 0; i < cells; ++i) {
          values[i] += term(i);
          slack[i] += relative[i] * std::abs(term(i));
        }
      };
      const double* const own = of(op.backward ? dy : x, channel);
      add(channel, [&](std::int64_t i) { return own[i] * power[i]; });
      if (!op.backward) continue;
      for (std::int64_t i = 0; i < cells; ++i) {
        power[i] *= -2 * weight * beta * own[i] * of(x, channel)[i] / s[i];
        largest_term[i] =
            largest_term[i] > std::abs(power[i]) ? largest_term[i] : std::abs(power[i]);
        of(result.slack, channel)[i] += 2 * sliding * largest_term[i] * std::abs(of(x, channel)[i]);
      }
      for_each_in_window(op, channel, [&](std::int64_t member) {
        add(member, [&, other = of(x, member)](std::int64_t i) { return power[i] * other[i]; });
      });
    }
  }
};

}  // namespace

BoundedTensors bounded_outputs(const Lrn& op, const Assignment& task) {
  const Memory x = task.input(kX);
  const Memory dy = task.input(op.backward ? std::size_t{kDy} : kAbsent);
  BoundedTensors outputs = task.outputs();
  const std::int64_t cells = op.images.cells();
  const std::int64_t pieces = ceil_div(cells, kCellsPerTask);
  parallel_tasks(op.images.shape[0] * pieces, [&](std::int64_t piece, int) {
    const std::int64_t cell = piece % pieces * kCellsPerTask;
    const Columns columns{op, task.errors, piece / pieces * op.images.shape[1] * cells + cell,
                          std::min(kCellsPerTask, cells - cell), cells};
    vectorized([&](auto) { columns.run(x, dy, outputs.back()); });
  });
  return outputs;
}

}  // namespace dnnbench
