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

template <class T>
void generate(const Fill& fill, const std::int64_t* __restrict indices, std::int64_t count,
              T* __restrict values) {
  // One loop per kind of fill keeps branches out of the vector code.
  if (fill.amplitude == 0) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = real_element<T>(fill, indices[i]);
  } else if (fill.pairing.length > 0) {
    for (std::int64_t i = 0; i < count; ++i)
      values[i] = narrow<T>(paired_element(fill, indices[i]));
  } else {
    for (std::int64_t i = 0; i < count; ++i)
      values[i] = narrow<T>(integer_element(fill, indices[i]));
  }
}

// Gathers indices into batches first, so that short innermost axes cost no vector width.
template <class T>
void generate_range(Fill fill, const Walk& walk, std::int64_t begin, std::int64_t end,
                    DataType storage, std::byte* data) {
  alignas(64) std::array<std::int64_t, kBatch> indices;
  alignas(64) std::array<T, kBatch> values;
  const std::int64_t step = walk.axes[walk.rank - 1].source_stride;
  for (; begin < end; begin += kBatch) {
    std::int64_t count = 0;
    for_each_run(walk, begin, std::min(end, begin + kBatch),
                 [&](WalkPosition at, std::int64_t run) {
                   std::int64_t* const next = indices.data() + count;
                   for (std::int64_t i = 0, index = at.source; i < run; ++i, index += step)
                     next[i] = index;
                   count += run;
                 });
    generate(fill, indices.data(), count, values.data());
    with_type(storage, [&]<class Stored>(Stored) {
      if constexpr (Convertible<T, Stored>)
        convert(values.data(), reinterpret_cast<Stored*>(data) + begin, count);
    });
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
    parallel_ranges(walk.elements, 32 * kBatch, [&](std::int64_t begin, std::int64_t end) {
      vectorized([&](auto) {
        generate_range<T>(fill, walk, begin, end, storage, static_cast<std::byte*>(data));
      });
    });
  });
}

}  // namespace dnnbench
