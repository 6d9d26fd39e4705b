// The fast reference: channels-last tensors, lowered tile by tile onto BLAS. It shares no
// index arithmetic with any backend.
#include <algorithm>
#include <cstring>

#include "core/blocked_gemm.h"
#include "core/host_memory.h"
#include "core/parallel.h"
#include "core/reorder.h"
#include "core/simd.h"
#include "ref/conv.h"
#include "ref/conv_phases.h"

namespace dnnbench {
namespace {

// Together these bound each thread's scratch memory, whatever the problem.
constexpr std::int64_t kTileRows = 512;
constexpr std::int64_t kTileDepth = 512;
constexpr std::int64_t kTileColumns = 1024;
constexpr std::int64_t kMostPartialElements = 1 << 22;
// Short copies all move this many elements, which spares them a call. Buffers have room for that.
constexpr std::int64_t kOvershoot = 4;
constexpr std::int64_t kGatheredElements = kTileRows * kTileDepth + 16;

struct Range {
  std::int64_t begin;
  std::int64_t size;
};

// Cuts [0, count) into pieces, for tasks that are numbered through several such cuts.
struct Cut {
  std::int64_t count;
  std::int64_t piece;

  std::int64_t pieces() const { return ceil_div(count, piece); }
  Range at(std::int64_t index) const {
    return {index * piece, std::min(piece, count - index * piece)};
  }
};

// The channels of one group within a channels-last tensor.
template <class T>
struct Channels {
  T* data;
  std::int64_t count;
  std::int64_t pitch;

  Channels group(std::int64_t index) const { return {data + index * count, count, pitch}; }
  T* pixel(std::int64_t index) const { return data + index * pitch; }
};

// Walks through a tile whose rows are positions, and whose columns run through the channels of each
// tap in turn. Calls visit(cell in the tile, place in the source or null for padding, length).
template <class T, class Visit>
void for_each_stretch(const Phase& phase, Channels<T> source, Range rows, Range columns, T* tile,
                      Visit visit) {
  const Phase::Tap* const first_tap = phase.taps.data() + columns.begin / source.count;
  const std::int64_t first_channel = columns.begin % source.count;
  Phase::Position at = phase.position(rows.begin);
  for (std::int64_t row = 0; row < rows.size; ++row, phase.advance(at)) {
    const std::optional<std::int64_t> inner = phase.inner_pixel(at);
    std::int64_t channel = first_channel;
    const Phase::Tap* tap = first_tap;
    for (const T* const end = tile + columns.size; tile < end; ++tap, channel = 0) {
      const std::int64_t run = std::min(source.count - channel, end - tile);
      const std::int64_t pixel = inner ? *inner + tap->pixels : phase.source_pixel(at, *tap);
      visit(tile, pixel < 0 ? nullptr : source.pixel(pixel) + channel, run);
      tile += run;
    }
  }
}

template <class T>
Matrix<T> gather(const Phase& phase, Channels<T> source, Range rows, Range columns, T* scratch) {
  if (phase.is_pointwise()) return {source.pixel(rows.begin) + columns.begin, source.pitch};
  for_each_stretch(phase, source, rows, columns, scratch,
                   [](T* cell, const T* from, std::int64_t run) {
                     if (from == nullptr) return void(std::fill_n(cell, run, T{0}));
                     run <= kOvershoot ? void(std::memcpy(cell, from, kOvershoot * sizeof(T)))
                                       : void(std::copy_n(from, run, cell));
                   });
  return {scratch, columns.size};
}

// Gathering a long row for so few results would cost more than their products.
bool spreads_gradient(const Conv& conv) {
  return conv.computed() == kImage && conv.image_channels_per_group() <= 8 &&
         conv.feature_channels_per_group() >= 2 * conv.image_channels_per_group();
}

// Whether products can go straight into a channels-first result, an item at a time.
bool writes_planes(const Conv& conv, const Layout& layout) {
  const bool strided = conv.total(&ConvAxis::stride) > 1;
  return (conv.computed() == kFeature || (conv.computed() == kImage && !strided)) &&
         !conv.is_depthwise() && !spreads_gradient(conv) &&
         layout.elements() / layout.shape[0] / layout.shape[1] >= kTileRows &&
         Layout::row_major(layout.shape).same_storage(layout);
}

template <class T>
class Lowering {
 public:
  Lowering(const Conv& conv, const std::array<Memory, 3>& tensors, bool planar)
      : conv_(conv),
        planar_(planar),
        image_{as<T>(tensors[kImage]), conv.image_channels_per_group(), conv.image_channels},
        feature_{as<T>(tensors[kFeature]), conv.feature_channels_per_group(),
                 conv.feature_channels},
        filter_(as<T>(tensors[kFilter])),
        taps_(conv.total(&ConvAxis::taps)),
        scratch_(allocate_scratch(thread_count() * kScratch * kBytes)) {}

  // Chosen so that the matrices of each pass have contiguous rows.
  static Layout filter_layout(const Conv& conv, const Dims& shape) {
    const std::string axes = axis_letters("oi", conv.rank);
    if (conv.is_depthwise() || (conv.computed() == kImage && !spreads_gradient(conv))) {
      return Layout::dense(shape, axes, axes.substr(2) + "oi");
    }
    if (conv.computed() == kFeature) return Layout::dense(shape, axes, axes.substr(2) + "io");
    return Layout::channels_last(shape);
  }

  void run() {
    if (conv_.computed() == kFilter) return filter_gradient(feature_phase(conv_));
    if (conv_.computed() == kFeature) return apply(feature_phase(conv_), image_, feature_);
    const std::int64_t pixels = conv_.batch * conv_.total(&ConvAxis::image);
    const std::vector<Phase> phases = image_phases(conv_);
    std::int64_t reached = 0;
    for (const Phase& phase : phases) reached += phase.positions;
    if (reached < pixels || spreads_gradient(conv_)) {
      parallel_ranges(pixels * image_.pitch, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
        std::fill(image_.data + begin, image_.data + end, T{0});
      });
    }
    if (spreads_gradient(conv_)) return spread_gradient(feature_phase(conv_));
    for (const Phase& phase : phases) apply(phase, feature_, image_);
  }

 private:
  static constexpr std::int64_t kBytes = sizeof(T);
  static constexpr std::int64_t kScratch = kGatheredElements + kTileRows * kTileColumns;

  T* scratch(int thread) const { return as<T>(scratch_) + thread * kScratch; }

  // Each reads a sliver of every pixel, so they take turns on few pixels, while those are cached.
  bool has_narrow_groups() const {
    return conv_.groups > 1 && std::max(image_.count, feature_.count) <= 16;
  }
  std::int64_t tile_rows() const { return has_narrow_groups() ? kTileRows / 8 : kTileRows; }

  // Computes the target's pixels in this phase from the source and the filter.
  void apply(const Phase& phase, Channels<T> source, Channels<T> target) {
    if (conv_.is_depthwise()) return apply_depthwise(phase, source, target);
    const std::int64_t depth = std::ssize(phase.taps) * source.count;
    const Memory packed = conv_.computed() == kImage ? pack_taps(phase) : nullptr;
    const bool scattered =
        phase.positions !=
        conv_.batch * conv_.total(packed ? &ConvAxis::image : &ConvAxis::feature);
    const Cut steps{depth, balanced_piece(depth, kTileDepth, thread_count())};
    // Few rows leave the threads to share out the columns instead.
    const bool by_rows = phase.positions >= target.count;
    const std::int64_t items = planar_ ? conv_.batch : 1;
    const std::int64_t cells = phase.positions / items;
    const Cut rows{
        cells, balanced_piece(cells, tile_rows(), by_rows ? items * conv_.groups : thread_count())};
    const std::int64_t strips = items * rows.pieces() * conv_.groups;
    const Cut columns{target.count, balanced_piece(target.count, kTileColumns, strips)};

    parallel_tasks(strips * columns.pieces(), [&](std::int64_t task, int thread) {
      const Range column = columns.at(task % columns.pieces());
      const std::int64_t group = task / columns.pieces() % conv_.groups;
      const std::int64_t item = task / columns.pieces() / conv_.groups / rows.pieces();
      const Range own = rows.at(task / columns.pieces() / conv_.groups % rows.pieces());
      const Range row{item * cells + own.begin, own.size};
      T* const result = scattered ? scratch(thread) + kGatheredElements
                                  : target.group(group).pixel(row.begin) + column.begin;
      for (std::int64_t index = 0; index < steps.pieces(); ++index) {
        const Range step = steps.at(index);
        const Matrix<T> weights =
            packed ? Matrix<T>{as<T>(packed) + (group * depth + step.begin) * target.count +
                                   column.begin,
                               target.count}
                   : Matrix<T>{filter_, target.pitch}.from(step.begin,
                                                           group * target.count + column.begin);
        const Matrix<T> windows = gather(phase, source.group(group), row, step, scratch(thread));
        const std::int64_t plane = item * target.pitch + group * target.count + column.begin;
        planar_ ? blocked_gemm(column.size, row.size, step.size, weights.turned(), windows.turned(),
                               target.data + plane * cells + own.begin, cells, index > 0)
                : blocked_gemm(row.size, column.size, step.size, windows, weights, result,
                               scattered ? column.size : target.pitch, index > 0);
      }
      Phase::Position at = phase.position(row.begin);
      for (std::int64_t i = 0; scattered && i < row.size; ++i, phase.advance(at)) {
        std::copy_n(result + i * column.size, column.size,
                    target.group(group).pixel(phase.target_pixel(at)) + column.begin);
      }
    });
  }

  // Adds each feature's share to the window that it came from. Windows overlap only within an item.
  void spread_gradient(const Phase& phase) {
    const std::int64_t depth = taps_ * image_.count;
    const Cut rows{phase.positions / conv_.batch, kTileRows / 4};
    const Cut columns{depth, kTileDepth};
    parallel_tasks(conv_.batch * conv_.groups, [&](std::int64_t task, int thread) {
      const std::int64_t group = task % conv_.groups;
      for (std::int64_t tile = 0; tile < rows.pieces() * columns.pieces(); ++tile) {
        const Range column = columns.at(tile % columns.pieces());
        Range row = rows.at(tile / columns.pieces());
        row.begin += task / conv_.groups * rows.count;
        blocked_gemm<T>(row.size, column.size, feature_.count,
                        {feature_.group(group).pixel(row.begin), feature_.pitch},
                        {filter_ + group * feature_.count * depth + column.begin, depth},
                        scratch(thread), column.size);
        for_each_stretch(phase, image_.group(group), row, column, scratch(thread),
                         [](const T* share, T* sums, std::int64_t run) {
                           for (std::int64_t i = 0; sums != nullptr && i < run; ++i)
                             sums[i] += share[i];
                         });
      }
    });
  }

  // This phase's taps as [group][tap][feature channel][image channel].
  Memory pack_taps(const Phase& phase) const {
    const std::int64_t block = feature_.count * image_.count;
    const std::int64_t taps = std::ssize(phase.taps);
    Memory packed = allocate_scratch(conv_.groups * taps * block * kBytes);
    parallel_ranges(
        conv_.groups * taps, ceil_div(1 << 16, block), [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) {
            const std::int64_t stored = phase.taps[static_cast<std::size_t>(i % taps)].stored;
            std::copy_n(filter_ + (stored * conv_.groups + i / taps) * block, block,
                        as<T>(packed) + i * block);
          }
        });
    return packed;
  }

  void apply_depthwise(const Phase& phase, Channels<T> source, Channels<T> target) {
    parallel_ranges(phase.positions, 256, [&](std::int64_t begin, std::int64_t end) {
      vectorized([&](auto) {
        for (Phase::Position at = phase.position(begin); begin < end; ++begin, phase.advance(at)) {
          T* const sums = target.pixel(phase.target_pixel(at));
          std::fill_n(sums, conv_.groups, T{0});
          for (const Phase::Tap& tap : phase.taps) {
            const std::int64_t pixel = phase.source_pixel(at, tap);
            if (pixel >= 0)
              add_products(source.pixel(pixel), filter_ + tap.stored * conv_.groups, sums);
          }
        }
      });
    });
  }

  void add_products(const T* left, const T* right, T* __restrict sums) const {
    const std::int64_t count = conv_.groups;
    for (std::int64_t i = 0; i < count; ++i) sums[i] += left[i] * right[i];
  }

  // A small filter is summed in parts over the positions, and a large one in blocks.
  void filter_gradient(const Phase& phase) {
    const std::int64_t depth = taps_ * image_.count;
    const std::int64_t elements = feature_.pitch * depth;
    const std::int64_t most_parts = std::clamp<std::int64_t>(
        std::min(kMostPartialElements / elements, phase.positions / kTileRows), 1, thread_count());
    const Cut parts{phase.positions, ceil_div(phase.positions, most_parts)};
    const Memory partial = allocate_scratch((parts.pieces() - 1) * elements * kBytes);
    const auto sums = [&](std::int64_t part) {
      return part == 0 ? filter_ : as<T>(partial) + (part - 1) * elements;
    };

    if (conv_.is_depthwise()) {
      parallel_tasks(parts.pieces(), [&](std::int64_t part, int) {
        vectorized([&](auto) { depthwise_filter_gradient(phase, parts.at(part), sums(part)); });
      });
    } else {
      const Cut groups{conv_.groups,
                       balanced_piece(conv_.groups, has_narrow_groups() ? 32 : 1, parts.pieces())};
      const std::int64_t strips = parts.pieces() * groups.pieces();
      const Cut columns{depth, balanced_piece(depth, kTileDepth, strips)};
      parallel_tasks(strips * columns.pieces(), [&](std::int64_t task, int thread) {
        const std::int64_t strip = task / columns.pieces();
        const std::int64_t part = strip / groups.pieces();
        filter_gradient_tile(phase, parts.at(part), groups.at(strip % groups.pieces()),
                             columns.at(task % columns.pieces()), sums(part), scratch(thread));
      });
    }
    parallel_ranges(elements, 1 << 14, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t part = 1; part < parts.pieces(); ++part) {
        std::transform(filter_ + begin, filter_ + end, sums(part) + begin, filter_ + begin,
                       std::plus{});
      }
    });
  }

  void filter_gradient_tile(const Phase& phase, Range rows, Range groups, Range columns, T* sums,
                            T* room) const {
    const std::int64_t depth = taps_ * image_.count;
    const Cut steps{rows.size, tile_rows()};
    for (std::int64_t index = 0; index < steps.pieces(); ++index) {
      const Range row{rows.begin + steps.at(index).begin, steps.at(index).size};
      for (std::int64_t group = groups.begin; group < groups.begin + groups.size; ++group) {
        blocked_gemm(feature_.count, columns.size, row.size,
                     Matrix<T>{feature_.group(group).pixel(row.begin), feature_.pitch, true},
                     gather(phase, image_.group(group), row, columns, room),
                     sums + group * feature_.count * depth + columns.begin, depth, index > 0);
      }
    }
  }

  void depthwise_filter_gradient(const Phase& phase, Range rows, T* sums) const {
    std::fill_n(sums, taps_ * conv_.groups, T{0});
    Phase::Position at = phase.position(rows.begin);
    for (std::int64_t row = rows.begin; row < rows.begin + rows.size; ++row, phase.advance(at)) {
      for (const Phase::Tap& tap : phase.taps) {
        const std::int64_t pixel = phase.source_pixel(at, tap);
        if (pixel >= 0)
          add_products(image_.pixel(pixel), feature_.pixel(row), sums + tap.stored * conv_.groups);
      }
    }
  }

  const Conv& conv_;
  bool planar_;  // The result is channels-first.
  Channels<T> image_;
  Channels<T> feature_;
  T* filter_;
  std::int64_t taps_;
  Memory scratch_;
};

}  // namespace

void fast_output(const Conv& conv, const Inputs& inputs, DataType type, void* output,
                 const Layout& layout) {
  with_wide_type(type, [&]<class T>(T) {
    const std::vector<TensorSpec> specs = conv.tensors();
    const bool planar = writes_planes(conv, layout);
    std::array<Layout, 3> layouts;
    std::array<Memory, 3> tensors;
    for (const ConvTensor which : {kImage, kFilter, kFeature}) {
      const Dims& shape = specs[which].layout.shape;
      layouts[which] =
          which == kFilter ? Lowering<T>::filter_layout(conv, shape) : Layout::channels_last(shape);
      const bool in_place =
          which == conv.computed() && (planar || layouts[which].same_storage(layout));
      tensors[which] = in_place ? Memory(Memory{}, static_cast<std::byte*>(output))
                                : allocate_scratch((volume(shape) + kOvershoot) * size_of(type));
      if (which != conv.computed()) inputs[which].write(tensors[which].get(), type, layouts[which]);
    }
    Lowering<T>(conv, tensors, planar).run();
    const Memory& result = tensors[conv.computed()];
    if (result.get() != output)
      reorder({result.get(), type, layouts[conv.computed()]}, output, type, layout);
  });
}

}  // namespace dnnbench
