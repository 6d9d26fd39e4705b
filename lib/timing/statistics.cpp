#include "timing/statistics.h"

#include <algorithm>
#include <cmath>

namespace dnnbench {

MedianEstimate estimate_median(std::vector<double> samples, double deviations) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  const auto n = static_cast<double>(count);
  // The number of samples below the median is binomial; this is its normal approximation.
  const auto outside =
      static_cast<std::size_t>(std::max((n - deviations * std::sqrt(n) - 1) / 2, 0.0));
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[outside],
          samples[count - 1 - outside]};
}

bool is_tie(const MedianEstimate& left, const MedianEstimate& right) {
  return (left.low <= right.high && right.low <= left.high) ||
         std::abs(left.median - right.median) <= 0.01 * std::min(left.median, right.median);
}

}  // namespace dnnbench
