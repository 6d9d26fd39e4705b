// Reductions along a row, for code that is compiled under vectorized().
#pragma once

#include <cstdint>

#include "core/vector_math.h"

namespace dnnbench::cpu {

template <class T, class Term>
T sum_over(std::int64_t count, Term term) {
  T sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

template <class T>
T largest_of(const T* row, std::int64_t count, T largest) {
#pragma omp simd reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) largest = row[i] > largest ? row[i] : largest;
  return largest;
}

template <class T>
void log_softmax(const T* __restrict x, std::int64_t count, T* __restrict logs) {
  const T largest = largest_of(x, count, x[0]);
  const T log_total =
      std::log(sum_over<T>(count, [&](std::int64_t i) { return std::exp(x[i] - largest); }));
  for (std::int64_t i = 0; i < count; ++i) logs[i] = x[i] - largest - log_total;
}

}  // namespace dnnbench::cpu
