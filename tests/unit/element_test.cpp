// The 8-bit conversions, against their definition. tests/gpu compares them with CUDA's too.
#include "core/element.h"

#include <gtest/gtest.h>

namespace dnnbench {
namespace {

template <class T>
void expect_nearest_even(int largest) {
  const auto code = [](float value) { return static_cast<int>(narrow<T>(value)); };
  for (int low = 0; low < largest; ++low) {
    const float below = widen(static_cast<T>(low));
    const float middle = (below + widen(static_cast<T>(low + 1))) / 2;
    EXPECT_EQ(code(below), low);
    EXPECT_EQ(code(-below), low | 0x80);
    EXPECT_EQ(code(std::nextafter(middle, 0.0F)), low);
    EXPECT_EQ(code(middle), low + low % 2);
    EXPECT_EQ(code(std::nextafter(middle, HUGE_VALF)), low + 1);
  }
  EXPECT_EQ(code(1e9), largest);
  EXPECT_EQ(code(-HUGE_VALF), largest | 0x80);
  EXPECT_TRUE(std::isnan(widen(narrow<T>(NAN))));
}

TEST(Element, Fp8RoundsToNearestEvenAndSaturates) {
  expect_nearest_even<Fp8E4>(0x7e);
  expect_nearest_even<Fp8E5>(0x7b);
  EXPECT_EQ(widen(Fp8E4{0x7e}), 448);
  EXPECT_EQ(widen(Fp8E4{1}), 0x1p-9);
  EXPECT_EQ(widen(Fp8E5{0x7b}), 57344);
  EXPECT_EQ(widen(Fp8E5{1}), 0x1p-16);
}

TEST(Element, IntegersRoundToNearestEvenAndSaturate) {
  for (const auto& [value, stored] : {std::pair{0.5, 0},
                                      {1.5, 2},
                                      {-2.5, -2},
                                      {126.6, 127},
                                      {300, 127},
                                      {-128.4, -128},
                                      {-1e9, -128}})
    EXPECT_EQ(narrow<std::int8_t>(value), stored) << value;
  EXPECT_EQ(narrow<std::int32_t>(3e9F), INT32_MAX);
  EXPECT_EQ(narrow<std::int32_t>(16777217.0), 16777217);
}

}  // namespace
}  // namespace dnnbench
