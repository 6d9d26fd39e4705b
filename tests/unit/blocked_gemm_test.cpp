#include "core/blocked_gemm.h"

#include <gmock/gmock.h>

#include "core/dice.h"

namespace dnnbench {
namespace {

TEST(BlockedGemm, EqualsOneCallOnIntegers) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const std::int64_t m = dice.between(1, 100);
    const std::int64_t n = dice.between(1, 140);
    const std::int64_t k = dice.between(1, 500);
    std::vector<double> data(300'000);
    for (double& value : data) value = static_cast<double>(dice.between(0, 16) - 8);
    const auto factor = [&](std::int64_t rows, std::int64_t columns) {
      const bool transposed = dice.chance(50);
      return Matrix<double>{data.data() + dice.between(0, 99), (transposed ? rows : columns) + 3,
                            transposed};
    };
    const Matrix<double> a = factor(m, k);
    const Matrix<double> b = factor(k, n);
    const bool accumulate = dice.chance(50);
    std::vector<double> whole(m * (n + 1), 7);
    std::vector<double> blocked = whole;
    gemm(m, n, k, a, b, whole.data(), n + 1, accumulate);
    blocked_gemm(m, n, k, a, b, blocked.data(), n + 1, accumulate);
    ASSERT_EQ(blocked, whole) << seed;
  }
}

}  // namespace
}  // namespace dnnbench
