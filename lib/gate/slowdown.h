// How much slower one timing is than another, with a round as the unit of evidence.
#pragma once

#include "report/record.h"

namespace dnnbench {

// Ratios are new over old, as logarithms.
struct Slowdown {
  double old_us = 0;
  double new_us = 0;
  double estimate = 0;
  double error = 0;    // The estimate's standard error,
  double freedom = 1;  // with these degrees of freedom.
  // The machine itself may account for this range.
  double least_machine = 0;
  double most_machine = 0;
  bool alike = true;  // Both had rounds with their threads equally far apart.
  std::int64_t old_rounds = 0;
  std::int64_t new_rounds = 0;

  // How far from the estimate the truth lies, on one side, with this chance at most.
  double margin(double chance) const;
};

// For rounds that were taken at different times.
Slowdown unpaired_slowdown(const Timing& old, const Timing& now);
// For rounds that were taken in pairs, counted from the last.
Slowdown paired_slowdown(const Timing& old, const Timing& now);

// The standard error of one timing alone, relatively.
double standard_error(const Timing& time);

// The chance that Student's t exceeds `t`, which is not negative.
double t_tail(double t, int freedom);

}  // namespace dnnbench
