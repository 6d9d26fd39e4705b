#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/data_type.h"
#include "core/integer.h"

namespace dnnbench {

// Where each element of a tensor lies, in elements. The shape is in logical order.
struct Layout {
  Dims shape;
  Dims strides;
  // If above 1, runs of this many indices of axis 1 lie innermost, and strides[1] steps
  // from one run to the next.
  std::int64_t block = 1;

  // `axes` names the logical axes and `order` lists the same letters, outermost first.
  static Layout dense(Dims shape, std::string_view axes, std::string_view order,
                      std::int64_t block = 1);
  static Layout row_major(Dims shape);
  // Axis 1 innermost, the others in logical order.
  static Layout channels_last(Dims shape);

  // A vector along `axis` of `shape`, seen as a tensor of that shape.
  static Layout broadcast(Dims shape, std::size_t axis);

  std::int64_t elements() const { return volume(shape); }
  // Elements from the first to the last, gaps included.
  std::int64_t span() const;
  std::int64_t offset(const Dims& coordinate) const;
  // The inverse of offset(); the offset must not lie in a gap.
  Dims coordinate(std::int64_t offset) const;
  // True if both put every element at the same offset.
  bool same_storage(const Layout& other) const;
};

enum class Role : std::uint8_t { input, output };

struct TensorSpec {
  std::string name;
  Role role = Role::input;
  DataType type = DataType::f32;
  std::string axes;  // One letter per logical axis, for messages.
  Layout layout;
  bool known_to_prepare = false;  // An input that a runner may read untimed, as to repack it.

  // If set, the problem itself fixes the contents, as for sequence lengths. Row-major.
  std::shared_ptr<const std::vector<double>> fixed;
  // What an input may hold.
  bool may_hold_nan = false;
  std::pair<double, double> valid_range{-HUGE_VAL, HUGE_VAL};

  std::int64_t bytes() const { return layout.span() * size_of(type); }
};

}  // namespace dnnbench
