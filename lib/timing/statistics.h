#pragma once

#include <vector>

namespace dnnbench {

struct MedianEstimate {
  double median = 0;
  // A 95% confidence interval from order statistics, which assumes no distribution. With
  // fewer than six samples it is their range, and less certain.
  double low = 0;
  double high = 0;

  double relative_spread() const { return (high - low) / 2 / median; }
};

// `deviations` gives the interval another confidence.
MedianEstimate estimate_median(std::vector<double> samples, double deviations = 1.96);

// True if the intervals overlap, or the medians lie within 1%, which runs differ by anyway.
bool is_tie(const MedianEstimate& left, const MedianEstimate& right);

}  // namespace dnnbench
