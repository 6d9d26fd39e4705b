#include "core/values.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "core/reorder.h"
#include "core/simd.h"
#include "core/walk.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kBatch = 1024;

// One loop per kind of fill keeps branches out of the vector code.
template <class Real, class Index>
void generate(const Fill fill, const Index* __restrict indices, std::int64_t count,
              Real* __restrict values) {
  const auto each = [&](auto* __restrict results, auto function) {
    for (std::int64_t i = 0; i < count; ++i) results[i] = function(indices[i], i);
  };
  if (fill.amplitude == 0)
    return each(values, [&](Index index, auto) { return real_element<Real>(fill, index); });
  if (fill.pairing.length == 0)
    return each(values, [&](Index index, auto) { return integer_element(fill, index); });
  // In one loop, the chain of dependent instructions would be too long to overlap.
  alignas(64) std::array<Index, kBatch> leaders;
  fill.pairing.live_fraction == 0
      ? each(leaders.data(), [&](Index index, auto) { return leader_of<false>(fill, index); })
      : each(leaders.data(), [&](Index index, auto) { return leader_of<true>(fill, index); });
  each(values,
       [&](Index index, std::int64_t i) { return paired_element(fill, index, leaders.data()[i]); });
}

// Gathers indices into batches first, so that short innermost axes cost no vector width.
template <class Real, class Index>
void generate_batch(const Fill& fill, const Walk& walk, std::int64_t begin, std::int64_t end,
                    Real* values) {
  vectorized([&](auto) {
    alignas(64) std::array<Index, kBatch> indices;
    const auto step = static_cast<Index>(walk.axes[walk.rank - 1].source_stride);
    Index* next = indices.data();
    for_each_run(walk, begin, end, [&](WalkPosition at, std::int64_t run) {
      const auto first = static_cast<Index>(at.source);
      for (Index i = 0, count = static_cast<Index>(run); i < count; ++i) next[i] = first + i * step;
      next += run;
    });
    generate(fill, indices.data(), end - begin, values);
  });
}

template <class T, class Stored>
void generate_range(const Fill& fill, const Walk& walk, std::int64_t begin, std::int64_t end,
                    Stored* data) {
  using Real = Generated<T>;
  const auto batch = walk.elements <= INT32_MAX ? generate_batch<Real, std::int32_t>
                                                : generate_batch<Real, std::int64_t>;
  for (; begin < end; begin += kBatch) {
    const std::int64_t count = std::min(end - begin, kBatch);
    if constexpr (std::is_same_v<Real, T> && std::is_same_v<T, Stored>) {
      batch(fill, walk, begin, begin + count, data + begin);
    } else {
      alignas(64) std::array<Real, kBatch> values;
      batch(fill, walk, begin, begin + count, values.data());
      vectorized([&, target = data + begin](auto) {
        for (std::int64_t i = 0, last = count; i < last; ++i)
          target[i] = convert<Stored>(narrow<T>(values.data()[i]));
      });
    }
  }
}

}  // namespace

double Values::at(std::int64_t row_major_index) const {
  if (given) return (*given)[static_cast<std::size_t>(row_major_index)];
  return with_type(type, [&]<class T>(T) {
    return static_cast<double>(widen(fill_element<T>(fill, row_major_index)));
  });
}

void Values::write(void* data, DataType storage, const Layout& layout) const {
  const Layout logical = Layout::row_major(layout.shape);
  if (given) return reorder({given->data(), DataType::f64, logical}, data, storage, layout);
  if (layout.span() != layout.elements()) {
    std::vector<double> dense(static_cast<std::size_t>(layout.elements()));
    write(dense.data(), DataType::f64, logical);
    return reorder({dense.data(), DataType::f64, logical}, data, storage, layout);
  }
  const Walk walk = plan_walk(layout, logical);
  with_type(type, [&]<class T>(T) {
    with_type(storage, [&]<class Stored>(Stored) {
      if constexpr (std::is_same_v<T, Stored> || std::is_floating_point_v<Stored>)
        parallel_ranges(walk.elements, 32 * kBatch, [&](std::int64_t begin, std::int64_t end) {
          generate_range<T>(fill, walk, begin, end, static_cast<Stored*>(data));
        });
    });
  });
}

}  // namespace dnnbench
