// The inner loop of the direct kernels: a tile of outer products that stays in registers.
#pragma once

#include <array>
#include <cstdint>

namespace dnnbench::cpu {

inline constexpr int kTileRows = 6;

template <class T, int Lanes, int Vectors>
class RegisterTile {
 public:
  using Rows = std::array<const T*, kTileRows>;
  static constexpr int kColumns = Lanes * Vectors;

  // tile[r][j] += rows[r][i row_step] columns[i column_step + j], for i < count.
  void add(const Rows& rows, std::int64_t row_step, const T* columns, std::int64_t column_step,
           std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i, columns += column_step) {
      Vector loaded[Vectors];  // NOLINT(*-avoid-c-arrays): a template argument loses the attribute.
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v)
        loaded[v] = *reinterpret_cast<const Vector*>(columns + v * Lanes);
#pragma GCC unroll 8
      for (int row = 0; row < kTileRows; ++row) {
        const T factor = rows[row][i * row_step];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums_[row][v] += factor * loaded[v];
      }
    }
  }

  // Stores the first `count` rows, each where `target(row)` says.
  template <class Target>
  void store(std::int64_t count, Target target) const {
#pragma GCC unroll 8
    for (int row = 0; row < kTileRows; ++row) {
      if (row >= count) continue;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v)
        *reinterpret_cast<Vector*>(target(row) + v * Lanes) = sums_[row][v];
    }
  }

 private:
  using Vector [[gnu::vector_size(Lanes * sizeof(T)), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;

  Vector sums_[kTileRows][Vectors] = {};  // NOLINT(*-avoid-c-arrays)
};

// Covers columns [begin, end) with the widest tiles that fit, calling body(tile, column).
template <class T, int VectorBytes, class Body>
void for_each_tile(std::int64_t begin, std::int64_t end, Body body) {
  constexpr int kLanes = VectorBytes / static_cast<int>(sizeof(T));
  const auto cover = [&]<class Tile>(Tile empty) {
    for (; begin + Tile::kColumns <= end; begin += Tile::kColumns) body(empty, begin);
  };
  cover(RegisterTile < T, kLanes,
        VectorBytes == 64 ? 4 : 2 > {});  // AVX-512 has twice the registers.
  cover(RegisterTile<T, kLanes, 1>{});
  cover(RegisterTile<T, 16 / static_cast<int>(sizeof(T)), 1>{});
  cover(RegisterTile<T, 1, 1>{});
}

}  // namespace dnnbench::cpu
