#include "check/sample.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/fill.h"

namespace dnnbench {
namespace {

constexpr std::array kLimits{std::int64_t{1} << 16, std::int64_t{1} << 31, std::int64_t{1} << 32};

class Sampler {
 public:
  Sampler(const Layout& layout, std::uint64_t seed)
      : layout_(layout), logical_(Layout::row_major(layout.shape)), key_(derive_key(seed, 3)) {}

  void add_corners() {
    for (std::size_t corner = 0; corner < std::size_t{1} << layout_.shape.size(); ++corner) {
      Dims coordinate = layout_.shape;
      for (std::size_t axis = 0; axis < coordinate.size(); ++axis) {
        coordinate[axis] = (corner >> axis & 1) != 0 ? coordinate[axis] - 1 : 0;
      }
      offsets_.insert(layout_.offset(coordinate));
    }
  }

  // Elements at this index and its neighbours, anywhere along the other axes.
  void add_around_index(std::size_t axis, std::int64_t index, std::int64_t each) {
    const std::int64_t end = std::min(index + 2, layout_.shape[axis]);
    for (std::int64_t near = std::max<std::int64_t>(index - 1, 0); near < end; ++near) {
      for (std::int64_t i = 0; i < each; ++i) {
        Dims coordinate = logical_.coordinate(below(layout_.elements()));
        coordinate[axis] = near;
        offsets_.insert(layout_.offset(coordinate));
      }
    }
  }

  void add_around_offset(std::int64_t offset) {
    if (layout_.span() != layout_.elements()) return;  // It might lie in a gap.
    for (std::int64_t near = offset - 2; near < std::min(offset + 2, layout_.span()); ++near)
      offsets_.insert(near);
  }

  void add_strata(std::int64_t count) {
    const std::int64_t length = ceil_div(layout_.elements(), count);
    for (std::int64_t begin = 0; begin < layout_.elements(); begin += length) {
      const std::int64_t index = begin + below(std::min(length, layout_.elements() - begin));
      offsets_.insert(layout_.offset(logical_.coordinate(index)));
    }
  }

  std::vector<std::int64_t> offsets() const { return {offsets_.begin(), offsets_.end()}; }

 private:
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(derive_key(key_, draws_++) >> 1) % limit;
  }

  const Layout& layout_;
  Layout logical_;
  std::uint64_t key_;
  std::int64_t draws_ = 0;
  std::set<std::int64_t> offsets_;
};

}  // namespace

std::vector<std::int64_t> stratified_sample(const std::vector<TensorSpec>& tensors,
                                            std::size_t output, std::int64_t count,
                                            std::uint64_t seed) {
  const TensorSpec& result = tensors[output];
  const Dims& shape = result.layout.shape;
  const std::int64_t each = std::max<std::int64_t>(count / 200, 1);
  Sampler sampler(result.layout, seed);
  sampler.add_corners();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    sampler.add_around_index(axis, 0, each);
    sampler.add_around_index(axis, shape[axis] - 1, each);
    for (const std::int64_t limit : kLimits) sampler.add_around_index(axis, limit, each);
  }
  for (const TensorSpec& tensor : tensors) {
    for (const std::int64_t limit : kLimits) {
      for (const std::int64_t offset : {limit, limit / size_of(tensor.type)}) {
        if (offset >= tensor.layout.span()) continue;
        if (&tensor == &result) sampler.add_around_offset(offset);
        if (tensor.axes[0] == result.axes[0])
          sampler.add_around_index(0, tensor.layout.coordinate(offset)[0], each);
      }
    }
  }
  sampler.add_strata(std::max<std::int64_t>(count / 2, 1));
  return sampler.offsets();
}

}  // namespace dnnbench
