#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ops/axis_order.h"
#include "ops/product.h"
#include "ops/window.h"

namespace dnnbench {

enum class ConvPass : std::uint8_t { forward, backward_data, backward_filter };

// A convolution slides a filter over an image and yields a feature map. Every pass, of an
// ordinary or a transposed convolution, computes one of the three from the other two.
// These are their positions in tensors().
enum ConvTensor : std::uint8_t { kImage, kFilter, kFeature };

class Conv final : public Product, public Window {
 public:
  std::int64_t batch = 1;
  std::int64_t groups = 1;
  std::int64_t image_channels = 1;  // Both counts are totals over the groups.
  std::int64_t feature_channels = 1;
  ConvPass pass = ConvPass::forward;
  bool transposed = false;  // The user's x is the feature map, and y the image.
  bool flip = false;

  AxisOrder activation_order;
  std::optional<AxisOrder> filter_order;

  static OperatorPtr parse(Fields& fields);
  static const Strings& passes();
  // A small problem that favours edge cases. It may be invalid.
  static std::string random_spec(std::uint64_t seed);

  std::string_view family() const override { return "conv"; }
  std::string spec() const override;

  std::vector<TensorSpec> tensors() const override;
  double flops() const override;
  Contraction contraction() const override;
  std::vector<std::string> simplifications() const override;

  // The tensor that this pass writes.
  ConvTensor computed() const;
  bool may_repack_filter() const { return !filter_order && computed() != kFilter; }
  bool is_depthwise() const {
    return groups > 1 && groups == image_channels && groups == feature_channels;
  }
  std::int64_t image_channels_per_group() const { return image_channels / groups; }
  std::int64_t feature_channels_per_group() const { return feature_channels / groups; }
  // For a transposed convolution: image cells past the last window.
  static std::int64_t output_pad(const ConvAxis& axis);
  // Where the filter stores the tap that is applied `tap` cells into the window.
  std::int64_t stored_tap(const ConvAxis& axis, std::int64_t tap) const {
    return flip ? axis.taps - 1 - tap : tap;
  }

 private:
  std::shared_ptr<Product> clone() const override { return std::make_shared<Conv>(*this); }
  AxisOrder effective_filter_order() const;
};

}  // namespace dnnbench
