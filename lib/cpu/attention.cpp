// Attention by tiles with an online softmax. With one tile, the scores are materialised.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/blas.h"
#include "core/parallel.h"
#include "core/simd.h"

#include "cpu/families.h"
#include "cpu/rows.h"

namespace dnnbench::cpu {
namespace {

template <class T>
class Tiled {
 public:
  Tiled(const Attention& op, std::int64_t height, std::int64_t width)
      : op_(op),
        at_(op.slots()),
        size_(op.head_size),
        height_(std::min(height, op.queries)),
        width_(std::min(width, op.keys)),
        scale_(static_cast<T>(op.scale())) {}

  Kernel kernel() const {
    Kernel kernel{dense_tensors(op_),
                  thread_count() * scratch_elements() * std::int64_t{sizeof(T)}};
    if (op_.pass != AttentionPass::backward) {
      kernel.run = [*this](const Tensors& tensors, void* scratch) {
        forward(tensors, scratch, get(tensors, at_.o),
                op_.pass == AttentionPass::train ? get(tensors, at_.stats) : nullptr);
      };
      return kernel;
    }
    const std::int64_t rows = op_.batch * op_.heads * op_.queries;
    const Memory saved = allocate_scratch(rows * (size_ + 1) * std::int64_t{sizeof(T)});
    kernel.prepare = [*this, saved, rows](const Tensors& tensors, void* scratch) {
      forward(tensors, scratch, as<T>(saved) + rows, as<T>(saved));
    };
    kernel.run = [*this, saved, rows](const Tensors& tensors, void* scratch) {
      backward(tensors, scratch, as<T>(saved) + rows, as<T>(saved));
    };
    return kernel;
  }

 private:
  using Tensors = std::vector<void*>;

  struct Tile {
    std::int64_t head;   // Counted through all items.
    std::int64_t query;  // The first of each.
    std::int64_t key;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t row;      // Of q, counted through all items and heads.
    std::int64_t key_row;  // The same for k and v.
    std::int64_t lead;     // Its first query sees its keys up to this column.
  };

  static T* get(const Tensors& tensors, std::size_t slot) { return static_cast<T*>(tensors[slot]); }

  std::int64_t scratch_elements() const {
    return (op_.pass == AttentionPass::backward ? 2 : 1) * height_ * width_ + 2 * height_;
  }

  // Visits the tiles that the block of queries from `query` on sees any of.
  template <class Visit>
  void for_each_tile(std::int64_t head, std::int64_t query, Visit visit) const {
    const auto [queries, keys] = op_.lengths(head / op_.heads);
    const std::int64_t rows = std::min(height_, queries - query);
    const std::int64_t last = op_.causal == Causal::none
                                  ? keys
                                  : query + (op_.causal == Causal::end ? keys - queries : 0);
    for (std::int64_t key = 0; rows > 0 && key < std::min(keys, last + rows); key += width_) {
      visit(Tile{head, query, key, rows, std::min(width_, keys - key), head * op_.queries + query,
                 head / (op_.heads / op_.kv_heads) * op_.keys + key, last - key});
    }
  }

  void dot_products(const T* by_query, const T* by_key, const Tile& tile, T* grid) const {
    gemm<T>(tile.rows, tile.columns, size_, {by_query + tile.row * size_, size_},
            {by_key + tile.key_row * size_, size_, true}, grid, tile.columns);
  }

  // Makes scores of a row of dot products, clears what is masked, and returns how many are not.
  std::int64_t to_scores(const Tensors& tensors, const Tile& tile, std::int64_t i,
                         T* __restrict row) const {
    const std::int64_t seen = std::clamp<std::int64_t>(tile.lead + i + 1, 0, tile.columns);
    for (std::int64_t j = 0; j < seen; ++j) row[j] *= scale_;
    if (op_.has_bias) {
      const T* const bias = get(tensors, at_.bias) +
                            (tile.head % op_.heads * op_.queries + tile.query + i) * op_.keys +
                            tile.key;
      for (std::int64_t j = 0; j < seen; ++j) row[j] += bias[j];
    }
    std::fill(row + seen, row + tile.columns, T{0});
    return seen;
  }

  void drop(const Tensors& tensors, const Tile& tile, std::int64_t i, T* __restrict row) const {
    if (op_.dropout == 0) return;
    const Dropout dropout = Dropout::of(tensors, at_.dropout);
    const std::int64_t first = (tile.row + i) * op_.keys + tile.key;
    for (std::int64_t j = 0, end = tile.columns; j < end; ++j)
      row[j] *= static_cast<T>(dropout.factor(first + j));
  }

  static T exponentiate(T* __restrict row, std::int64_t count, T offset) {
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t j = 0; j < count; ++j) sum += row[j] = std::exp(row[j] - offset);
    return sum;
  }

  void forward(const Tensors& tensors, void* scratch, T* o, T* stats) const {
    const std::int64_t blocks = ceil_div(op_.queries, height_);
    parallel_tasks(op_.batch * op_.heads * blocks, [&](std::int64_t task, int thread) {
      T* const largest = static_cast<T*>(scratch) + thread * scratch_elements();
      T* const total = largest + height_;
      T* const grid = total + height_;
      // Causal blocks differ in cost, so neighbouring tasks take the same block of other heads.
      const std::int64_t head = task % (op_.batch * op_.heads);
      const std::int64_t query = task / (op_.batch * op_.heads) * height_;
      const std::int64_t rows = std::min(height_, op_.queries - query);
      T* const sums = o + (head * op_.queries + query) * size_;
      std::fill_n(sums, rows * size_, T{0});
      std::fill_n(largest, rows, std::numeric_limits<T>::lowest());
      std::fill_n(total, rows, T{0});
      for_each_tile(head, query, [&](const Tile& tile) {
        dot_products(get(tensors, at_.q), get(tensors, at_.k), tile, grid);
        vectorized([&](auto) {
          for (std::int64_t i = 0; i < tile.rows; ++i) {
            T* const row = grid + i * tile.columns;
            const std::int64_t seen = to_scores(tensors, tile, i, row);
            const T now = largest_of(row, seen, largest[i]);
            const T shrink = std::exp(std::exchange(largest[i], now) - now);
            total[i] = total[i] * shrink + exponentiate(row, seen, now);
            for (std::int64_t c = 0; c < size_; ++c) sums[i * size_ + c] *= shrink;
            drop(tensors, tile, i, row);
          }
        });
        gemm<T>(tile.rows, size_, tile.columns, {grid, tile.columns},
                {get(tensors, at_.v) + tile.key_row * size_, size_}, sums, size_, true);
      });
      for (std::int64_t i = 0; i < rows; ++i) {
        for (std::int64_t c = 0; total[i] > 0 && c < size_; ++c) sums[i * size_ + c] /= total[i];
        if (stats != nullptr)
          stats[head * op_.queries + query + i] = largest[i] + std::log(total[i]);
      }
    });
  }

  void add_gradients(const Tensors& tensors, const Tile& tile, const T* o, const T* stats,
                     T* p) const {
    T* const ds = p + height_ * width_;
    const T* const d_o = get(tensors, at_.d_o);
    dot_products(get(tensors, at_.q), get(tensors, at_.k), tile, p);
    dot_products(d_o, get(tensors, at_.v), tile, ds);
    vectorized([&](auto) {
      for (std::int64_t i = 0; i < tile.rows; ++i) {
        T* __restrict const weights = p + i * tile.columns;
        T* __restrict const gradient = ds + i * tile.columns;
        const std::int64_t first = (tile.row + i) * size_;
        const T along_o = std::transform_reduce(d_o + first, d_o + first + size_, o + first, T{0});
        exponentiate(weights, to_scores(tensors, tile, i, weights), stats[tile.row + i]);
        drop(tensors, tile, i, gradient);
        for (std::int64_t j = 0; j < tile.columns; ++j)
          gradient[j] = scale_ * weights[j] * (gradient[j] - along_o);
        drop(tensors, tile, i, weights);
      }
    });
    const auto of_rows = [&](std::size_t slot) { return get(tensors, slot) + tile.row * size_; };
    const auto of_keys = [&](std::size_t slot) {
      return get(tensors, slot) + tile.key_row * size_;
    };
    gemm<T>(tile.columns, size_, tile.rows, {p, tile.columns, true}, {of_rows(at_.d_o), size_},
            of_keys(at_.dv), size_, true);
    gemm<T>(tile.columns, size_, tile.rows, {ds, tile.columns, true}, {of_rows(at_.q), size_},
            of_keys(at_.dk), size_, true);
    gemm<T>(tile.rows, size_, tile.columns, {ds, tile.columns}, {of_keys(at_.k), size_},
            of_rows(at_.dq), size_, true);
  }

  void backward(const Tensors& tensors, void* scratch, const T* o, const T* stats) const {
    const std::int64_t group = op_.heads / op_.kv_heads;
    parallel_tasks(op_.batch * op_.kv_heads, [&](std::int64_t unit, int thread) {
      T* const grids = static_cast<T*>(scratch) + thread * scratch_elements();
      const auto clear = [&](std::size_t slot, std::int64_t rows) {
        std::fill_n(get(tensors, slot) + unit * rows * size_, rows * size_, T{0});
      };
      clear(at_.dq, group * op_.queries);
      clear(at_.dk, op_.keys);
      clear(at_.dv, op_.keys);
      for (std::int64_t head = unit * group; head < (unit + 1) * group; ++head) {
        for (std::int64_t query = 0; query < op_.queries; query += height_)
          for_each_tile(head, query,
                        [&](const Tile& tile) { add_gradients(tensors, tile, o, stats, grids); });
      }
    });
  }

  const Attention& op_;
  Attention::Slots at_;
  std::int64_t size_;
  std::int64_t height_;
  std::int64_t width_;
  T scale_;
};

}  // namespace

std::vector<Candidate> candidates(const Attention& attention) {
  const auto algorithm = [&](std::string name, std::int64_t height, std::int64_t width) {
    return built_in(std::move(name), [&attention, height, width] {
      return with_wide_type(compute_type(attention), [&]<class T>(T) {
        return make_runner(attention, Tiled<T>(attention, height, width).kernel());
      });
    });
  };
  return {algorithm("tiled", 128, 128), algorithm("materialised", INT32_MAX, INT32_MAX)};
}

}  // namespace dnnbench::cpu
