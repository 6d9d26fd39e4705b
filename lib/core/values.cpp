#include "core/values.h"

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "core/parallel.h"
#include "core/reorder.h"
#include "core/simd.h"
#include "core/walk.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kBatch = 1024;

// One loop per kind of fill keeps branches out of the vector code.
template <class Real, class Index>
void generate(const Fill fill, auto index_at, Index count, Real* __restrict values) {
  const auto each = [&](auto* __restrict results, auto function) {
    for (Index i = 0; i < count; ++i) results[i] = function(index_at(i), i);
  };
  if (fill.amplitude == 0)
    return each(values, [&](Index index, auto) { return real_element<Real>(fill, index); });
  if (fill.pairing.length == 0 && fill.masks == 1)
    return each(values, [&](Index index, auto) { return integer_element<false>(fill, index); });
  if (fill.pairing.length == 0)
    return each(values, [&](Index index, auto) { return integer_element(fill, index); });
  // In one loop, the chain of dependent instructions would be too long to overlap.
  alignas(64) std::array<Index, kBatch> leaders;
  fill.pairing.live_fraction == 0
      ? each(leaders.data(), [&](Index index, auto) { return leader_of<false>(fill, index); })
      : each(leaders.data(), [&](Index index, auto) { return leader_of<true>(fill, index); });
  each(values,
       [&](Index index, Index i) { return paired_element(fill, index, leaders.data()[i]); });
}

// With several axes, indices are gathered first, so that a short innermost one costs no vector
// width.
template <class Real, class Index>
void generate_batch(const Fill& fill, const Walk& walk, std::int64_t begin, std::int64_t end,
                    Real* values) {
  vectorized([&](auto) {
    const auto length = static_cast<Index>(end - begin);
    if (walk.rank == 1) {
      const auto first = static_cast<Index>(begin);
      return generate(fill, [first](Index i) { return first + i; }, length, values);
    }
    alignas(64) std::array<Index, kBatch> indices;
    const auto step = static_cast<Index>(walk.axes[walk.rank - 1].source_stride);
    Index* next = indices.data();
    for_each_run(walk, begin, end, [&](WalkPosition at, std::int64_t run) {
      const auto first = static_cast<Index>(at.source);
      for (Index i = 0, count = static_cast<Index>(run); i < count; ++i) next[i] = first + i * step;
      next += run;
    });
    generate(fill, [&](Index i) { return indices.data()[i]; }, length, values);
  });
}

// Compilers do not find this instruction by themselves. Returns how many values it took.
std::int64_t narrow_by_instruction(auto, const float*, Half*, std::int64_t) { return 0; }

#ifdef __x86_64__
[[gnu::target("avx512f")]] std::int64_t narrow_by_instruction(VectorBytes<64>, const float* values,
                                                              Half* target, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const __m256i halves =
        _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(values + i), _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(target + i, &halves, sizeof halves);
  }
  return i;
}
#endif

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
      vectorized([&, target = data + begin]([[maybe_unused]] auto width) {
        std::int64_t i = 0;
        if constexpr (std::is_same_v<Stored, Half>)
          i = narrow_by_instruction(width, values.data(), target, count);
        for (const std::int64_t last = count; i < last; ++i)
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
