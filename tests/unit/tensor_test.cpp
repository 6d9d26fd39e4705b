#include <gmock/gmock.h>

#include <cmath>

#include "core/reorder.h"
#include "core/values.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

// Each finite value comes back, and the point halfway to the next goes to the even one.
template <class T>
void expect_round_to_nearest_even(std::uint16_t infinity) {
  for (std::uint16_t bits = 0; bits < infinity; ++bits) {
    const double value = widen(static_cast<T>(bits));
    const double step = bits + 1 < infinity ? widen(static_cast<T>(bits + 1)) - value
                                            : value - widen(static_cast<T>(bits - 1));
    const auto halfway = static_cast<float>(value + step / 2);
    const auto narrowed = [](float wide) { return static_cast<int>(narrow<T>(wide)); };
    ASSERT_EQ(narrowed(static_cast<float>(-value)), bits | 0x8000);
    ASSERT_EQ(narrowed(halfway), bits + bits % 2);
    ASSERT_EQ(narrowed(std::nextafter(halfway, 0.0F)), bits);
    ASSERT_EQ(narrowed(std::nextafter(halfway, HUGE_VALF)), bits + 1);
  }
  EXPECT_EQ(widen(static_cast<T>(infinity)), HUGE_VALF);
  EXPECT_TRUE(std::isnan(widen(narrow<T>(bits_as<float>(0xffffffffU)))));
}

TEST(Element, SixteenBitTypesRoundToNearestEven) {
  expect_round_to_nearest_even<Half>(0x7c00);
  expect_round_to_nearest_even<BFloat>(0x7f80);
  EXPECT_EQ(widen(Half{0x0001}), 0x1p-24F);
  EXPECT_EQ(widen(Half{0x3555}), 0.333251953125F);
  EXPECT_EQ(widen(Half{0x7bff}), 65504);
  EXPECT_EQ(widen(BFloat{0x4049}), 3.140625F);
}

TEST(Layout, PlacesElementsAsItsNameSays) {
  const auto offset = [](const std::string& order) {
    return parse_problem("conv n2c8h3w5r1," + order).op->tensors()[0].layout.offset({1, 6, 2, 3});
  };
  EXPECT_EQ(offset("nchw"), ((1 * 8 + 6) * 3 + 2) * 5 + 3);
  EXPECT_EQ(offset("nhwc"), ((1 * 3 + 2) * 5 + 3) * 8 + 6);
  EXPECT_EQ(offset("hwcn"), ((2 * 5 + 3) * 8 + 6) * 2 + 1);
  EXPECT_EQ(offset("nchw4"), (((1 * 2 + 1) * 3 + 2) * 5 + 3) * 4 + 2);
}

TEST(Values, AreTheSameInEveryLayoutAndThroughReorders) {
  for (int index = 0; index < 150; ++index) {
    const TensorSpec spec = random_problem(find_family("conv"), 3, index).op->tensors()[index % 3];
    const Layout logical = Layout::row_major(spec.layout.shape);
    const Values values{spec.type, {.key = 5, .amplitude = index % 2 == 0 ? 0U : 8U}};
    std::vector<double> stored(spec.layout.span());
    std::vector<double> dense(stored.size());
    values.write(stored.data(), spec.type, spec.layout);
    reorder({stored.data(), spec.type, spec.layout}, dense.data(), DataType::f64, logical);
    for (std::int64_t i = 0; i < logical.elements(); ++i) ASSERT_EQ(dense[i], values.at(i));
    for (std::int64_t i = 0; i < logical.elements(); i += 97) {
      const std::int64_t offset = spec.layout.offset(logical.coordinate(i));
      ASSERT_EQ(load(spec.type, stored.data(), offset), values.at(i));
      ASSERT_EQ(spec.layout.coordinate(offset), logical.coordinate(i));
    }
  }
}

TEST(Values, DoNotRepeatPastThirtyTwoBits) {
  const Values values{DataType::f32, {.key = 1}};
  for (std::int64_t i = 0; i < 100; ++i) {
    EXPECT_NE(values.at(i), values.at(i + (std::int64_t{1} << 31)));
    EXPECT_NE(values.at(i), values.at(i + (std::int64_t{1} << 32)));
  }
}

}  // namespace
}  // namespace dnnbench
