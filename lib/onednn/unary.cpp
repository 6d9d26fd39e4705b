// Pooling, LRN, softmax, activation and tensor transform.
#include "onednn/families.h"
#include "onednn/fusion.h"

namespace dnnbench::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using dnnl::prop_kind;

// `forward` takes the kind of pass, x and y; `backward` takes the forward descriptor, x and y.
template <class Forward, class Backward>
std::vector<Candidate> unary_candidates(const Operator& op, Forward forward, Backward backward) {
  const std::vector<TensorSpec> specs = op.tensors();
  const memory::desc x = describe_tensor(specs[kX]);
  const memory::desc y = describe_tensor(specs[kY]);
  if (specs.size() <= kDx) {
    Search search(op, {{DNNL_ARG_SRC, kX, x}, {DNNL_ARG_DST, kY, y, true}});
    search.add_all(forward(prop_kind::forward_inference, x, y), true);
    return search.take();
  }
  const auto hint = forward(prop_kind::forward_training, x, y);
  const Arguments saved{{DNNL_ARG_SRC, kX, x}, {DNNL_ARG_DST, specs.size(), y}};
  Arguments arguments = saved;
  arguments.insert(arguments.end(),
                   {{DNNL_ARG_DIFF_DST, kDy, y}, {DNNL_ARG_DIFF_SRC, kDx, x, true}});
  Search search(op, arguments, {{specs[kY].bytes()}, hint, saved});
  if (hint) search.add_all(backward(hint, x, y), true);
  return search.take();
}

}  // namespace

std::vector<Candidate> candidates(const dnnl::engine& engine, const Pool& op) {
  if (op.propagates_nan && op.mode == PoolMode::max && !op.backward)
    throw Unsupported("oneDNN does not promise to propagate NaN");
  const algorithm mode = std::array{algorithm::pooling_max, algorithm::pooling_avg_exclude_padding,
                                    algorithm::pooling_avg_include_padding}
                             .at(static_cast<std::size_t>(op.mode));
  const Dims strides = op.each(&ConvAxis::stride);
  const Dims window = op.each(&ConvAxis::taps);
  const Dims gaps(op.rank);
  const Dims begin = op.each(&ConvAxis::pad_begin);
  const Dims end = op.end_padding();
  return unary_candidates(
      op,
      [&](prop_kind pass, const auto& x, const auto& y) {
        return dnnl::pooling_forward::primitive_desc(engine, pass, mode, x, y, strides, window,
                                                     gaps, begin, end, base_attributes(op), true);
      },
      [&](const auto& hint, const auto& x, const auto& y) {
        return dnnl::pooling_backward::primitive_desc(engine, mode, x, y, strides, window, gaps,
                                                      begin, end, hint, base_attributes(op), true);
      });
}

std::vector<Candidate> candidates(const dnnl::engine& engine, const Lrn& op) {
  if (op.wrap || op.segment > 0) throw Unsupported("oneDNN's LRN has neither wrap nor segment");
  if (op.size % 2 == 0) throw Unsupported("oneDNN's window of an even size does not lean forward");
  const auto alpha = static_cast<float>(op.alpha);
  const auto beta = static_cast<float>(op.beta);
  const auto k = static_cast<float>(op.k);
  constexpr auto kAcross = algorithm::lrn_across_channels;
  return unary_candidates(
      op,
      [&](prop_kind pass, const auto& x, const auto& y) {
        return dnnl::lrn_forward::primitive_desc(engine, pass, kAcross, x, y, op.size, alpha, beta,
                                                 k, base_attributes(op), true);
      },
      [&](const auto& hint, const auto& x, const auto& y) {
        return dnnl::lrn_backward::primitive_desc(engine, kAcross, x, y, x, op.size, alpha, beta, k,
                                                  hint, base_attributes(op), true);
      });
}

std::vector<Candidate> candidates(const dnnl::engine& engine, const Softmax& op) {
  const algorithm form = op.log ? algorithm::softmax_log : algorithm::softmax_accurate;
  return unary_candidates(
      op,
      [&](prop_kind pass, const auto& x, const auto& y) {
        return dnnl::softmax_forward::primitive_desc(engine, pass, form, x, y, 1,
                                                     base_attributes(op), true);
      },
      [&](const auto& hint, const auto& x, const auto& y) {
        return dnnl::softmax_backward::primitive_desc(engine, form, x, y, y, 1, hint,
                                                      base_attributes(op), true);
      });
}

std::vector<Candidate> candidates(const dnnl::engine& engine, const Activation& op) {
  const Function function = function_of(op.function);
  return unary_candidates(
      op,
      [&](prop_kind pass, const auto& x, const auto& y) {
        return dnnl::eltwise_forward::primitive_desc(engine, pass, function.kind, x, y,
                                                     function.alpha, function.beta,
                                                     base_attributes(op), true);
      },
      [&](const auto& hint, const auto& x, const auto& y) {
        return dnnl::eltwise_backward::primitive_desc(engine, function.kind, x, y, x,
                                                      function.alpha, function.beta, hint,
                                                      base_attributes(op), true);
      });
}

std::vector<Candidate> candidates(const dnnl::engine& engine, const Conversion& op) {
  const memory::desc x = describe_tensor(op.tensors()[kX]);
  const memory::desc y = describe_tensor(op.tensors()[kY]);
  Arguments arguments{{DNNL_ARG_SRC, kX, x}, {DNNL_ARG_DST, kY, y, true}};
  dnnl::primitive_attr attributes = base_attributes(op);
  if (op.scale != 1) {
    attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    arguments.push_back(
        {.id = DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, .constant = static_cast<float>(op.scale)});
  }
  Search search(op, arguments);
  search.add_all(copy_of(dnnl::reorder::primitive_desc(engine, x, engine, y, attributes, true)),
                 true);
  return search.take();
}

}  // namespace dnnbench::onednn
