// The slips that kernels of pooling, LRN, softmax, activation and tensor transform make.
#include "zoo/tampering.h"

namespace dnnbench::zoo {
namespace {

void reverse_channels(const Lrn& op, const Dense& dense, std::size_t slot) {
  const std::int64_t channels = op.images.shape[1];
  const std::int64_t cells = op.images.cells();
  for (std::int64_t i = 0; i < dense.count(slot); ++i) {
    const std::int64_t distance = channels - 1 - 2 * (i / cells % channels);
    if (distance > 0) dense.swap(slot, i, i + distance * cells);
  }
}

// The maximum is that of the first `searched` columns, and the sum starts at the column `first`.
Tampering softmax_as(const Softmax& op, std::int64_t searched, std::int64_t first) {
  return {.after = [&op, searched, first](const Dense& dense) {
    for (std::int64_t row = 0; row < op.rows * op.columns; row += op.columns) {
      double shift = searched > 0 ? -HUGE_VAL : 0;
      for (std::int64_t i = 0; i < searched; ++i) shift = std::max(shift, dense.get(kX, row + i));
      const auto weight = [&](std::int64_t i) {
        return std::exp(static_cast<float>(dense.get(kX, row + i) - shift));
      };
      double total = 0;
      for (std::int64_t i = first; i < op.columns; ++i) total += weight(i);
      for (std::int64_t i = 0; i < op.columns; ++i)
        dense.set(kY, row + i,
                  op.log ? dense.get(kX, row + i) - shift - std::log(total) : weight(i) / total);
    }
  }};
}

}  // namespace

void populate(Herd& herd, const Pool& op) {
  PlainHerd plain(herd, op);
  const bool padded = op.axes[2].pad_begin > 0;
  plain.misread(padded && op.mode == PoolMode::average, "padding-counted",
                [](Pool& other) { other.mode = PoolMode::average_padded; });
  plain.misread(padded && op.mode == PoolMode::average_padded, "padding-not-counted",
                [](Pool& other) { other.mode = PoolMode::average; });
  plain.misread(op.axes[2].taps > op.axes[2].pad_begin + 1, "short-window",
                [](Pool& other) { --other.axes[2].taps; });
  plain.tamper(
      padded && op.mode == PoolMode::max && !op.backward, "zero-padding-wins",
      {.after = [](const Dense& dense) { dense.set(kY, 0, std::max(dense.get(kY, 0), 0.0)); }});
  plain.tamper(
      op.mode == PoolMode::max && op.backward, "lost-ties", {.after = [](const Dense& dense) {
        for (std::int64_t i = 1; i + 1 < dense.count(kX); ++i) {
          if (dense.get(kX, i) == dense.get(kX, i - 1) || dense.get(kX, i) == dense.get(kX, i + 1))
            dense.set(kDx, i, 0);
        }
      }});
  plain.tamper(op.propagates_nan && !op.backward, "lost-nan", {[](const Dense& dense) {
                 dense.map(kX, [](double x) { return std::isnan(x) ? -1 : x; });
               }});
  herd.add_output_faults();
}

void populate(Herd& herd, const Lrn& op) {
  PlainHerd plain(herd, op);
  plain.misread(op.size > 1, "alpha-not-divided",
                [](Lrn& other) { other.alpha *= static_cast<double>(other.size); });
  plain.misread(op.size > 1, "short-window", [](Lrn& other) {
    other.alpha *= static_cast<double>(other.size - 1) / static_cast<double>(other.size);
    --other.size;
  });
  plain.misread(op.wrap, "no-wrap", [](Lrn& other) { other.wrap = false; });
  plain.misread(op.segment > 0, "no-segments", [](Lrn& other) { other.segment = 0; });
  plain.tamper(
      op.size % 2 == 0, "window-leans-back",
      {[&op](const Dense& dense) {
         reverse_channels(op, dense, kX);
         if (op.backward) reverse_channels(op, dense, kDy);
       },
       [&op](const Dense& dense) { reverse_channels(op, dense, op.backward ? kDx : kY); }});
  herd.add_output_faults();
}

void populate(Herd& herd, const Softmax& op) {
  PlainHerd plain(herd, op);
  plain.tamper(!op.backward, "no-maximum", softmax_as(op, 0, 0));
  plain.tamper(!op.backward && op.columns > 32, "partial-maximum", softmax_as(op, 32, 0));
  plain.tamper(!op.backward && op.columns > 1, "dropped-column", softmax_as(op, op.columns, 1));
  plain.misread(true, "other-softmax", [](Softmax& other) { other.log = !other.log; });
  herd.add_output_faults();
}

void populate(Herd& herd, const Activation& op) {
  PlainHerd plain(herd, op);
  const PostKind kind = op.function.kind;
  const bool wide = size_of(op.types.input) > 2;
  plain.misread(wide && (kind == PostKind::gelu || kind == PostKind::gelu_tanh), "other-gelu",
                [kind](Activation& other) {
                  other.function.kind =
                      kind == PostKind::gelu ? PostKind::gelu_tanh : PostKind::gelu;
                });
  plain.misread(op.function.is_clamp() && kind != PostKind::relu, "no-upper-clip",
                [](Activation& other) { other.function.b = HUGE_VAL; });
  plain.misread(kind == PostKind::leaky_relu || kind == PostKind::elu || kind == PostKind::swish,
                "other-parameter", [](Activation& other) { other.function.a *= 1.1; });
  plain.tamper(kind == PostKind::tanh && !op.backward && op.types.input != DataType::f64,
               "overflowing-exponential", {.after = [](const Dense& dense) {
                 for (std::int64_t i = 0; i < dense.count(kX); ++i) {
                   if (std::isinf(std::exp(2 * static_cast<float>(dense.get(kX, i)))))
                     dense.set(kY, i, NAN);
                 }
               }});
  herd.add_output_faults();
}

void populate(Herd& herd, const Conversion& op) {
  PlainHerd plain(herd, op);
  const DataType output = op.types.output;
  const auto storing = [](auto rule) {
    return Tampering{.after = [rule](const Dense& dense) { dense.map(kY, rule); }};
  };
  plain.tamper(op.scale != 1, "dropped-scale",
               storing([scale = op.scale](double y) { return y / scale; }));
  plain.tamper(size_of(output) <= 2 && size_of(output) < size_of(op.types.input), "truncation",
               storing([output](double y) {
                 return is_integer(output)
                            ? std::trunc(y)
                            : y - std::copysign(
                                      std::ldexp(unit_roundoff(output), std::ilogb(y == 0 ? 1 : y)),
                                      y);
               }));
  plain.tamper(output == DataType::i8 && op.types.input != output, "no-saturation",
               storing([](double y) { return std::remainder(y, 256); }));
  herd.add_output_faults();
}

}  // namespace dnnbench::zoo
