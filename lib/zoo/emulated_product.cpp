#include "zoo/emulated_product.h"

#include <algorithm>
#include <map>

#include "core/reorder.h"
#include "ops/dispatch.h"
#include "ops/matmul.h"

namespace dnnbench::zoo {
namespace {

// Calls body(image cell, stored tap, feature cell) for each product within one plane.
template <class Body>
void for_each_product(const Conv& conv, std::size_t axis, std::array<std::int64_t, 3> outer,
                      const Body& body) {
  if (axis == 3) return body(outer[kImage], outer[kFilter], outer[kFeature]);
  const ConvAxis& along = conv.axes[axis];
  for (std::int64_t feature = 0; feature < along.feature; ++feature) {
    for (std::int64_t tap = 0; tap < along.taps; ++tap) {
      const std::int64_t image = feature * along.stride + tap * along.dilation - along.pad_begin;
      if (image < 0 || image >= along.image) continue;
      for_each_product(conv, axis + 1,
                       {outer[kImage] * along.image + image,
                        outer[kFilter] * along.taps + conv.stored_tap(along, tap),
                        outer[kFeature] * along.feature + feature},
                       body);
    }
  }
}

// The pass as one matrix product. The right factor's columns are the output's channels.
void run_lowered(const Conv& conv, const Emulation& emulation, const Planes& planes) {
  const bool backward = conv.computed() == kImage;
  const bool for_filter = conv.computed() == kFilter;
  const std::int64_t taps = conv.total(&ConvAxis::taps);
  const std::int64_t inputs = backward ? conv.feature_channels : conv.image_channels;
  const std::int64_t outputs = backward ? conv.image_channels : conv.feature_channels;
  const std::int64_t sources = conv.total(backward ? &ConvAxis::feature : &ConvAxis::image);
  const std::int64_t targets = conv.total(backward ? &ConvAxis::image : &ConvAxis::feature);
  const std::int64_t pixels = conv.batch * targets;
  const std::int64_t window = inputs * taps;

  Grid unfolded = for_filter ? Grid(window, pixels) : Grid(pixels, window);
  std::vector<std::array<std::int64_t, 3>> products;
  for_each_product(conv, 0, {}, [&](std::int64_t image, std::int64_t tap, std::int64_t feature) {
    products.push_back({backward ? feature : image, tap, backward ? image : feature});
  });
  for (std::int64_t plane = 0; plane < conv.batch * inputs; ++plane) {
    const float* const source = planes[backward ? kFeature : kImage] + plane * sources;
    const std::int64_t pixel = plane / inputs * targets;
    const std::int64_t term = plane % inputs * taps;
    for (const auto& [from, tap, to] : products) {
      (for_filter ? unfolded.at(term + tap, pixel + to) : unfolded.at(pixel + to, term + tap)) =
          source[from];
    }
  }
  const auto weight = [&](std::int64_t term, std::int64_t output) -> float& {
    return planes[kFilter][backward ? (term / taps * outputs + output) * taps + term % taps
                                    : output * window + term];
  };
  const auto activation = [&](std::int64_t pixel, std::int64_t output) -> float& {
    return planes[backward ? kImage : kFeature]
                 [(pixel / targets * outputs + output) * targets + pixel % targets];
  };
  Grid right(unfolded.columns, outputs);
  for (std::int64_t row = 0; row < right.rows; ++row) {
    for (std::int64_t j = 0; j < outputs; ++j)
      right.at(row, j) = for_filter ? activation(row, j) : weight(row, j);
  }
  Grid result = multiply(std::move(unfolded), std::move(right), emulation);
  for (std::int64_t row = 0; row < result.rows; ++row) {
    for (std::int64_t j = 0; j < outputs; ++j)
      (for_filter ? weight(row, j) : activation(row, j)) = result.at(row, j);
  }
}

void run_lowered(const Matmul& matmul, const Emulation& emulation, const Planes& planes) {
  const auto item_of = [&](Matmul::Tensor which, std::int64_t item, std::int64_t rows,
                           std::int64_t columns) {
    Grid grid(rows, columns);
    for (std::int64_t row = 0; row < rows; ++row)
      std::copy_n(planes[which] + (item * rows + row) * columns, columns, &grid.at(row, 0));
    return grid;
  };
  for (std::int64_t item = 0; item < matmul.batch; ++item) {
    Grid result = multiply(item_of(Matmul::kA, item, matmul.m, matmul.k),
                           item_of(Matmul::kB, item, matmul.k, matmul.n), emulation);
    for (std::int64_t row = 0; row < matmul.m; ++row)
      std::copy_n(&result.at(row, 0), matmul.n,
                  planes[Matmul::kD] + (item * matmul.m + row) * matmul.n);
  }
}

class RememberingRunner final : public Runner {
 public:
  RememberingRunner(const Product& op, const std::string& identity,
                    std::function<void(const Planes&)> compute)
      : specs_(op.tensors()),
        output_(op.contraction().output),
        identity_(identity + op.spec()),
        compute_(std::move(compute)) {}

  std::int64_t workspace_bytes() const override { return 0; }

  void launch(const Bindings& bindings) override {
    static std::map<std::string, std::vector<float>> results;
    std::string key = identity_;
    for (std::size_t i = 0; i < 3; ++i) {
      if (i != output_)
        key +=
            fmt::format(" {}", host_device().checksum({static_cast<std::byte*>(bindings.tensors[i]),
                                                       specs_[i].bytes()}));
    }
    if (!results.contains(key)) {
      if (results.size() >= 64) results.clear();
      results.emplace(key, emulate(bindings));
    }
    const TensorSpec& spec = specs_[output_];
    reorder({results[key].data(), DataType::f32, Layout::row_major(spec.layout.shape)},
            bindings.tensors[output_], spec.type, spec.layout);
  }

 private:
  std::vector<float> emulate(const Bindings& bindings) const {
    std::array<std::vector<float>, 3> dense;
    for (std::size_t i = 0; i < 3; ++i) {
      const TensorSpec& spec = specs_[i];
      dense[i].resize(static_cast<std::size_t>(spec.layout.elements()));
      if (i != output_)
        reorder({bindings.tensors[i], spec.type, spec.layout}, dense[i].data(), DataType::f32,
                Layout::row_major(spec.layout.shape));
    }
    compute_({dense[0].data(), dense[1].data(), dense[2].data()});
    return std::move(dense[output_]);
  }

  std::vector<TensorSpec> specs_;
  std::size_t output_;
  std::string identity_;
  std::function<void(const Planes&)> compute_;
};

}  // namespace

std::unique_ptr<Runner> remembering_runner(const Product& op, const std::string& identity,
                                           std::function<void(const Planes&)> compute) {
  const auto* conv = dynamic_cast<const Conv*>(&op);
  if (conv != nullptr && conv->groups > 1) throw Unsupported("groups are not emulated");
  return std::make_unique<RememberingRunner>(op, identity, std::move(compute));
}

std::unique_ptr<Runner> lowered_runner(const Product& op, const Emulation& emulation) {
  const auto& [operands, truncate, block, bits, accumulator, run, splits, partial, in_place] =
      emulation;
  const std::string identity =
      fmt::format("{} {} {} {} {} {} {} {} {}", static_cast<int>(operands), truncate, block, bits,
                  name(accumulator), run, splits, name(partial), in_place);
  return remembering_runner(op, identity, [&op, emulation](const Planes& planes) {
    as_one_of<Conv, Matmul>(op,
                            [&](const auto& family) { run_lowered(family, emulation, planes); });
  });
}

}  // namespace dnnbench::zoo
