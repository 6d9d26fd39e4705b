#include "ops/conv.h"

#include <algorithm>
#include <numeric>

namespace dnnbench {
namespace {

// How many taps can reach one element of the computed tensor along this axis.
std::int64_t most_terms(const ConvAxis& axis, ConvTensor computed) {
  if (computed == kFeature) return std::min(axis.taps, ceil_div(axis.image, axis.dilation));
  if (computed == kFilter) return std::min(axis.feature, ceil_div(axis.image, axis.stride));
  const std::int64_t period = axis.stride / std::gcd(axis.stride, axis.dilation);
  return std::min(ceil_div(axis.taps, period), axis.feature);
}

// The pairs of a tap and a feature position that land inside the image.
double pairs_inside(const ConvAxis& axis) {
  double pairs = 0;
  for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
    const std::int64_t start = tap * axis.dilation - axis.pad_begin;
    const std::int64_t first = std::max<std::int64_t>(ceil_div(-start, axis.stride), 0);
    const std::int64_t end = std::min(ceil_div(axis.image - start, axis.stride), axis.feature);
    pairs += static_cast<double>(std::max<std::int64_t>(end - first, 0));
  }
  return pairs;
}

}  // namespace

const Strings& Conv::passes() {
  static const Strings names{"fwd", "bwd-data", "bwd-filter"};
  return names;
}

ConvTensor Conv::computed() const {
  if (pass == ConvPass::backward_filter) return kFilter;
  return (pass == ConvPass::forward) == transposed ? kImage : kFeature;
}

std::int64_t Conv::output_pad(const ConvAxis& axis) {
  return (axis.image + axis.pad_begin + axis.pad_end - axis.window()) % axis.stride;
}

AxisOrder Conv::effective_filter_order() const {
  if (filter_order) return *filter_order;
  AxisOrder order = activation_order;
  std::ranges::replace(order.letters, 'n', 'o');
  std::ranges::replace(order.letters, 'c', 'i');
  if (image_channels_per_group() % order.block != 0) order.block = 1;
  return order;
}

std::vector<TensorSpec> Conv::tensors() const {
  const auto make = [&](ConvTensor which, std::string name, Dims shape,
                        std::int64_t ConvAxis::* size) {
    const Dims spatial = each(size);
    shape.insert(shape.end(), spatial.begin(), spatial.end());
    const std::string letters = axis_letters(which == kFilter ? "oi" : "nc", rank);
    const AxisOrder order = which == kFilter ? effective_filter_order() : activation_order;
    const bool written = which == computed();
    if (pass != ConvPass::forward && (written || name == "y")) name.insert(0, "d");
    return TensorSpec{std::move(name),
                      written ? Role::output : Role::input,
                      written ? types.output : types.input,
                      letters,
                      order.apply(std::move(shape), letters),
                      which == kFilter && may_repack_filter()};
  };
  return with_post_tensors(
      {make(kImage, transposed ? "y" : "x", {batch, image_channels}, &ConvAxis::image),
       make(kFilter, "w", {feature_channels, image_channels_per_group()}, &ConvAxis::taps),
       make(kFeature, transposed ? "x" : "y", {batch, feature_channels}, &ConvAxis::feature)},
      computed(), 1);
}

double Conv::flops() const {
  return 2.0 * static_cast<double>(batch * feature_channels * total(&ConvAxis::feature)) *
         static_cast<double>(image_channels_per_group() * total(&ConvAxis::taps));
}

Contraction Conv::contraction() const {
  Contraction sum;
  sum.output = computed();
  std::int64_t positions = 1;
  if (computed() == kFilter) {
    sum.data = {kImage, 0};
    sum.weights = {kFeature, 0};
    sum.slices = batch;
    positions = total(&ConvAxis::taps);
  } else {
    const bool forward = computed() == kFeature;
    sum.data = {forward ? kImage : kFeature, 1};
    sum.weights = {kFilter, forward ? 1U : 0U};
    sum.slices = forward ? image_channels_per_group() : feature_channels_per_group();
    sum.window = total(&ConvAxis::taps);
    positions = total(forward ? &ConvAxis::feature : &ConvAxis::image);
  }
  const std::vector<TensorSpec> specs = tensors();
  sum.fewest_operands = std::min(specs[sum.data.tensor].layout.elements(),
                                 specs[sum.weights.tensor].layout.elements());
  sum.terms = sum.slices;
  sum.mean_terms = static_cast<double>(sum.slices) / static_cast<double>(positions);
  for (const ConvAxis& axis : axes) {
    sum.terms *= most_terms(axis, computed());
    sum.mean_terms *= pairs_inside(axis);
  }
  return sum;
}

}  // namespace dnnbench
