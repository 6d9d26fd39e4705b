#include <algorithm>

#include "onednn/families.h"
#include "onednn/fusion.h"

namespace dnnbench::onednn {
namespace {

using dnnl::memory;

// oneDNN gives groups an axis of their own, and a deconvolution its outputs first.
memory::desc filter_desc(const Conv& conv, const TensorSpec& spec) {
  memory::desc desc = describe_tensor(spec);
  Dims shape = spec.layout.shape;
  if (conv.groups > 1) {
    shape.front() /= conv.groups;
    shape.insert(shape.begin(), conv.groups);
    desc = desc.reshape(shape);
  }
  if (!conv.transposed) return desc;
  std::vector<int> order(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<int>(i);
  const std::size_t first = conv.groups > 1 ? 1 : 0;
  std::swap(order[first], order[first + 1]);
  return desc.permute_axes(order);
}

Arguments arguments_of(const Conv& conv) {
  const bool forward = conv.pass == ConvPass::forward;
  const int x = conv.pass == ConvPass::backward_data ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  const int y = forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST;
  const int w = conv.pass == ConvPass::backward_filter ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
  const std::vector<TensorSpec> specs = conv.tensors();
  const auto activation = [&](int id, ConvTensor which) {
    return Argument{.id = id,
                    .tensor = which,
                    .stored = describe_tensor(specs[which]),
                    .output = conv.computed() == which,
                    .names_reorder = true};
  };
  return {activation(conv.transposed ? y : x, kImage),
          {w, kFilter, filter_desc(conv, specs[kFilter]), conv.computed() == kFilter,
           conv.may_repack_filter()},
          activation(conv.transposed ? x : y, kFeature)};
}

// The first implementation, or an empty descriptor if there is none. A backward one points to
// `hint` without owning it.
template <class Forward, class BackwardData, class BackwardWeights>
dnnl::primitive_desc describe_as(const dnnl::engine& engine, const Conv& conv,
                                 dnnl::algorithm algorithm, const memory::desc& x,
                                 const memory::desc& w, const memory::desc& y, const Fusion& fusion,
                                 dnnl::primitive_desc& hint_owner) {
  const dnnl::primitive_attr& attributes = fusion.attributes;
  const Dims strides = conv.each(&ConvAxis::stride);
  const Dims begin = conv.each(&ConvAxis::pad_begin);
  Dims end = conv.each(&ConvAxis::pad_end);
  Dims gaps = conv.each(&ConvAxis::dilation);
  for (std::size_t i = 0; i < conv.rank; ++i) {
    --gaps[i];
    // It has no output padding; that is padding taken off the end.
    if (conv.transposed) end[i] -= Conv::output_pad(conv.axes[3 - conv.rank + i]);
  }
  const auto forward = [&](const memory::desc& from, const memory::desc& weights,
                           const memory::desc& to) {
    return typename Forward::primitive_desc(
        engine,
        size_of(conv.types.input) == 1 ? dnnl::prop_kind::forward_inference
                                       : dnnl::prop_kind::forward_training,
        algorithm, from, weights, fusion.bias, to, strides, gaps, begin, end, attributes, true);
  };
  if (conv.pass == ConvPass::forward) return forward(x, w, y);
  const auto free = [&](const memory::desc& desc) {
    return memory::desc(desc.get_dims(), y.get_data_type(), memory::format_tag::any);
  };
  const auto hint = forward(free(x), free(w), free(y));
  if (!hint) return {};
  hint_owner = hint;
  if (conv.pass == ConvPass::backward_data) {
    return typename BackwardData::primitive_desc(engine, algorithm, x, w, y, strides, gaps, begin,
                                                 end, hint, attributes, true);
  }
  return typename BackwardWeights::primitive_desc(engine, algorithm, x, w, y, strides, gaps, begin,
                                                  end, hint, attributes, true);
}

}  // namespace

std::vector<Candidate> candidates(const dnnl::engine& engine, const Conv& conv) {
  if (conv.flip) throw Unsupported("oneDNN cannot flip a filter");
  if (!conv.post.empty() && conv.pass != ConvPass::forward)
    throw Unsupported("oneDNN fuses only the forward pass");
  Arguments arguments = arguments_of(conv);
  std::ranges::copy(fuse(conv, 1, false).arguments, std::back_inserter(arguments));
  Search search(conv, arguments);
  dnnl::primitive_desc hint;
  for (const bool any_layout : {true, false}) {
    const auto desc = [&](ConvTensor which, bool free) {
      return free ? in_any_layout(arguments[which].stored) : arguments[which].stored;
    };
    const memory::desc image = desc(kImage, any_layout);
    const memory::desc filter = desc(kFilter, !conv.filter_order);
    const memory::desc feature = desc(kFeature, any_layout);
    const Fusion fusion = fuse(conv, 1, any_layout);
    search.add_all(conv.transposed
                       ? describe_as<dnnl::deconvolution_forward, dnnl::deconvolution_backward_data,
                                     dnnl::deconvolution_backward_weights>(
                             engine, conv, dnnl::algorithm::deconvolution_direct, feature, filter,
                             image, fusion, hint)
                       : describe_as<dnnl::convolution_forward, dnnl::convolution_backward_data,
                                     dnnl::convolution_backward_weights>(
                             engine, conv, dnnl::algorithm::convolution_direct, image, filter,
                             feature, fusion, hint),
                   any_layout);
  }
  return search.take();
}

}  // namespace dnnbench::onednn
