#include "onednn/conv.h"

#include <algorithm>
#include <array>
#include <map>

namespace dnnbench::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

memory::data_type onednn_type(DataType type) {
  using Type = memory::data_type;
  return std::array{Type::f64, Type::f32, Type::f16, Type::bf16}.at(static_cast<std::size_t>(type));
}

memory::desc activation_desc(const TensorSpec& spec) {
  const Layout& layout = spec.layout;
  if (layout.block == 1) return {layout.shape, onednn_type(spec.type), layout.strides};
  const auto tags = layout.block == 4 ? std::array{Tag::aBc4b, Tag::aBcd4b, Tag::aBcde4b}
                                      : std::array{static_cast<Tag>(dnnl_aBc32b), Tag::aBcd32b,
                                                   static_cast<Tag>(dnnl_aBcde32b)};
  return {layout.shape, onednn_type(spec.type), tags.at(layout.shape.size() - 3)};
}

// oneDNN gives groups an axis of their own, and a deconvolution its outputs first.
memory::desc filter_desc(const Conv& conv, const TensorSpec& spec) {
  memory::desc desc = activation_desc(spec);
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

std::vector<Argument> arguments_of(const Conv& conv) {
  const bool forward = conv.pass == ConvPass::forward;
  const int x = conv.pass == ConvPass::backward_data ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  const int y = forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST;
  const int w = conv.pass == ConvPass::backward_filter ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
  const std::vector<TensorSpec> specs = conv.tensors();
  return {
      {conv.transposed ? y : x, activation_desc(specs[kImage]), conv.computed() == kImage},
      {w, filter_desc(conv, specs[kFilter]), conv.computed() == kFilter, conv.may_repack_filter()},
      {conv.transposed ? x : y, activation_desc(specs[kFeature]), conv.computed() == kFeature}};
}

// The first implementation, or an empty descriptor if there is none. A backward one points to
// `hint` without owning it.
template <class Forward, class BackwardData, class BackwardWeights>
dnnl::primitive_desc describe_as(const dnnl::engine& engine, const Conv& conv,
                                 dnnl::algorithm algorithm, const memory::desc& x,
                                 const memory::desc& w, const memory::desc& y,
                                 dnnl::primitive_desc& hint_owner) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(conv.types.tf32 ? dnnl::fpmath_mode::tf32 : dnnl::fpmath_mode::strict);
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
    return
        typename Forward::primitive_desc(engine, dnnl::prop_kind::forward_training, algorithm, from,
                                         weights, to, strides, gaps, begin, end, attributes, true);
  };
  if (conv.pass == ConvPass::forward) return forward(x, w, y);
  const auto free = [&](const memory::desc& desc) {
    return memory::desc(desc.get_dims(), onednn_type(conv.types.input), Tag::any);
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

class Search {
 public:
  Search(const dnnl::engine& engine, const Conv& conv)
      : engine_(engine), conv_(conv), arguments_(arguments_of(conv)) {}

  void add_all(bool any_layout) {
    std::map<std::string, int> seen;
    dnnl::primitive_desc description = first_implementation(any_layout);
    for (bool more = static_cast<bool>(description); more; more = description.next_impl()) {
      const bool reorders =
          std::ranges::any_of(std::array{kImage, kFeature}, [&](ConvTensor which) {
            return description.query_md(dnnl::query::exec_arg_md, arguments_[which].id) !=
                   arguments_[which].stored;
          });
      std::string name = description.impl_info_str() + std::string(reorders ? "+reorder" : "");
      // Some implementations share a name, and oneDNN tells them apart by nothing but order.
      if (const int repeat = ++seen[name]; repeat > 1) name += fmt::format(".{}", repeat);
      if (std::ranges::count(candidates_, name, &Candidate::name) == 0)
        add(std::move(name), description, any_layout);
    }
  }

  std::vector<Candidate> take() {
    // Its reference code can be a hundred times slower than anything else.
    const auto is_reference = [](const Candidate& candidate) {
      return candidate.name.find("ref:") != std::string::npos;
    };
    if (!std::ranges::all_of(candidates_, is_reference)) {
      for (Candidate& candidate : candidates_)
        candidate.keyword = is_reference(candidate) ? "ref" : "";
    }
    return std::move(candidates_);
  }

 private:
  dnnl::primitive_desc first_implementation(bool any_layout) {
    const auto desc = [&](ConvTensor which, bool free) {
      const memory::desc& stored = arguments_[which].stored;
      return free ? memory::desc(stored.get_dims(), stored.get_data_type(), Tag::any) : stored;
    };
    const memory::desc image = desc(kImage, any_layout);
    const memory::desc filter = desc(kFilter, !conv_.filter_order);
    const memory::desc feature = desc(kFeature, any_layout);
    if (conv_.transposed) {
      return describe_as<dnnl::deconvolution_forward, dnnl::deconvolution_backward_data,
                         dnnl::deconvolution_backward_weights>(
          engine_, conv_, dnnl::algorithm::deconvolution_direct, feature, filter, image, hint_);
    }
    return describe_as<dnnl::convolution_forward, dnnl::convolution_backward_data,
                       dnnl::convolution_backward_weights>(
        engine_, conv_, dnnl::algorithm::convolution_direct, image, filter, feature, hint_);
  }

  void add(std::string name, const dnnl::primitive_desc& description, bool recommended) {
    Candidate& candidate = candidates_.emplace_back();
    candidate.name = std::move(name);
    candidate.recommended = recommended;
    candidate.deterministic = true;  // On the CPU, for a fixed number of threads.
    if (conv_.types.tf32 && candidate.name.find("amx") != std::string::npos)
      candidate.arithmetic.operands = Operands::tf32;
    // next_impl() changes the descriptor in place, so each candidate needs a copy.
    dnnl_primitive_desc_t copy = nullptr;
    dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&copy, description.get()),
                            "could not copy a descriptor");
    dnnl::primitive_desc own;
    own.reset(copy);
    candidate.build = [own, arguments = arguments_] { return make_runner(own, arguments); };
  }

  const dnnl::engine& engine_;
  const Conv& conv_;
  std::vector<Argument> arguments_;
  dnnl::primitive_desc hint_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Candidate> conv_candidates(const dnnl::engine& engine, const Conv& conv) {
  if (conv.flip) return {unsupported_candidate("all", "oneDNN cannot flip a filter")};
  Search search(engine, conv);
  search.add_all(true);
  search.add_all(false);
  std::vector<Candidate> candidates = search.take();
  if (candidates.empty()) {
    return {unsupported_candidate(
        "all", fmt::format("oneDNN has no implementation of this {} problem on this CPU",
                           name(conv.types.input)))};
  }
  return candidates;
}

}  // namespace dnnbench::onednn
