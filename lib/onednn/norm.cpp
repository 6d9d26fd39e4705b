// Batch, layer and RMS norm.
#include <cmath>

#include "onednn/families.h"

namespace dnnbench::onednn {
namespace {

using dnnl::memory;
using dnnl::prop_kind;
using Flags = dnnl::normalization_flags;

// Positions after the operator's tensors.
enum Own : std::uint8_t { kMean, kVariance, kZeroBias, kSavedY };

Flags flags_of(const Norm& op) {
  Flags flags = op.no_bias ? Flags::use_scale : Flags::use_scale | Flags::use_shift;
  if (op.uses_running_statistics()) flags |= Flags::use_global_stats;
  if (op.activation ? op.activation->kind != PostKind::relu : op.has_add)
    throw Unsupported("oneDNN's batch norm fuses only relu and add+relu");
  if (op.activation) flags |= op.has_add ? Flags::fuse_norm_add_relu : Flags::fuse_norm_relu;
  if (op.kind != NormKind::rms) return flags;
#if DNNL_VERSION_MINOR >= 9
  return flags | Flags::rms_norm;
#else
  throw Unsupported("RMS norm needs oneDNN 3.9");
#endif
}

// Per activation, each cell of an image is a channel.
memory::desc data_desc(const Norm& op) {
  TensorSpec x = op.tensors().front();
  if (!op.per_activation) return describe_tensor(x);
  const std::int64_t groups = op.grouping().groups;
  if (x.layout.shape[0] > 1 && x.layout.strides[0] != groups)
    throw Unsupported("oneDNN has a per-activation norm only with the batch outermost");
  x.layout = Layout::row_major({x.layout.shape[0], groups});
  return describe_tensor(x);
}

memory::desc vector_desc(std::int64_t size) {
  return {{size}, memory::data_type::f32, memory::format_tag::a};
}

// oneDNN leaves the mean and the variance; the rest is its caller's work.
void derive_statistics(const Norm& op, const Norm::Slots& at, std::size_t first_own,
                       const Bindings& bindings) {
  const auto values = [&](std::size_t slot) { return static_cast<float*>(bindings.tensors[slot]); };
  const Norm::Grouping shape = op.grouping();
  const auto count = static_cast<float>(shape.members());
  const auto momentum = static_cast<float>(op.momentum);
  for (std::int64_t i = 0; i < shape.groups; ++i) {
    const float variance = values(first_own + kVariance)[i];
    values(at.inv_std)[i] = 1 / std::sqrt(variance + static_cast<float>(op.eps));
    if (!op.is_batch()) continue;
    values(at.new_running_mean)[i] =
        std::lerp(values(at.running_mean)[i], values(at.mean)[i], momentum);
    values(at.new_running_var)[i] =
        std::lerp(values(at.running_var)[i], variance * count / (count - 1), momentum);
  }
}

template <class Forward, class Backward>
std::vector<Candidate> candidates_as(const dnnl::engine& engine, const Norm& op) {
  const Norm::Slots at = op.slots();
  const std::size_t first_own = op.tensors().size();
  const auto or_own = [&](std::size_t slot, Own own) {
    return slot == kAbsent ? first_own + own : slot;
  };
  const memory::desc x = data_desc(op);
  const memory::desc statistic = vector_desc(op.grouping().groups);
  const memory::desc parameter = op.is_batch() ? statistic : vector_desc(op.grouping().inner);
  const bool given = op.uses_running_statistics();
  const auto eps = static_cast<float>(op.eps);
  const typename Forward::primitive_desc forward(
      engine,
      op.pass == NormPass::infer ? prop_kind::forward_inference : prop_kind::forward_training, x, x,
      eps, flags_of(op), base_attributes(op), true);
  const Arguments shared{
      {DNNL_ARG_SRC, at.x, x},
      {DNNL_ARG_SRC_1, at.z, x},
      {DNNL_ARG_SCALE, at.scale, parameter},
      {DNNL_ARG_SHIFT, or_own(at.bias, kZeroBias), parameter},
      {DNNL_ARG_DST, or_own(at.y, kSavedY), x, true},
      {DNNL_ARG_MEAN, given ? at.running_mean : or_own(at.mean, kMean), statistic},
      {DNNL_ARG_VARIANCE, given ? at.running_var : first_own + kVariance, statistic}};
  const auto bytes = [](const memory::desc& desc) {
    return static_cast<std::int64_t>(desc.get_size());
  };
  Staging staging{{bytes(statistic), bytes(statistic), bytes(parameter)}};
  Arguments arguments = shared;
  if (op.pass == NormPass::train)
    staging.after_launch = [&op, at, first_own](const Bindings& bindings) {
      derive_statistics(op, at, first_own, bindings);
    };
  if (op.pass == NormPass::backward) {
    staging.own_bytes.push_back(bytes(x));
    staging.forward = forward;
    staging.forward_arguments = shared;
    arguments.insert(arguments.end(), {{DNNL_ARG_DIFF_DST, at.dy, x},
                                       {DNNL_ARG_DIFF_SRC, at.dx, x, true},
                                       {DNNL_ARG_DIFF_SRC_1, at.dz, x, true},
                                       {DNNL_ARG_DIFF_SCALE, at.dscale, parameter, true},
                                       {DNNL_ARG_DIFF_SHIFT, at.dbias, parameter, true}});
  }
  Search search(op, arguments, staging);
  if (op.pass != NormPass::backward) {
    search.add_all(forward, true);
  } else if (forward) {
    search.add_all(
        typename Backward::primitive_desc(engine, prop_kind::backward, x, x, x, eps, flags_of(op),
                                          forward, base_attributes(op), true),
        true);
  }
  return search.take();
}

}  // namespace

std::vector<Candidate> candidates(const dnnl::engine& engine, const Norm& op) {
  return op.is_batch()
             ? candidates_as<dnnl::batch_normalization_forward, dnnl::batch_normalization_backward>(
                   engine, op)
             : candidates_as<dnnl::layer_normalization_forward, dnnl::layer_normalization_backward>(
                   engine, op);
}

}  // namespace dnnbench::onednn
