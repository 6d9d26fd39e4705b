#include "onednn/families.h"
#include "onednn/rnn_weights.h"

namespace dnnbench::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

// The tensors of a pass, or their gradients. What a cell lacks stays empty.
struct Descriptors {
  memory::desc x, hx, cx, w, r, p, bias, y;
};

void require_one_primitive(const Rnn& op) {
  if (op.has_lengths() || op.skip_input || op.dropout > 0)
    throw Unsupported("oneDNN's RNN has no lengths, skip-input or dropout");
  // It would build one, but its manual rules that out.
  if (op.projection > 0 && op.types.input != DataType::f32)
    throw Unsupported("oneDNN projects only in f32");
  if (op.layers > 1 && (op.bidirectional || op.input != op.state()))
    throw Unsupported(
        "oneDNN stacks only layers of one direction whose input is as wide as their output");
}

Descriptors describe(const Rnn& op, const RnnWeights& weights, memory::data_type type,
                     bool inputs_outermost) {
  const std::int64_t l = op.layers;
  const std::int64_t d = op.directions();
  const Tag sequence = op.batch_major ? Tag::ntc : Tag::tnc;
  const Tag matrix = inputs_outermost ? Tag::ldigo : Tag::ldgoi;
  Descriptors all{
      .x = {{op.steps, op.batch, op.input}, type, sequence},
      .hx = {{l, d, op.batch, op.state()}, type, Tag::ldnc},
      .w = {{l, d, op.input, op.gates(), op.hidden}, type, matrix},
      .r = {{l, d, op.state(), op.gates(), op.hidden}, type, matrix},
      .bias = {{l, d, weights.bias_gates(), op.hidden}, memory::data_type::f32, Tag::ldgo},
      .y = {{op.steps, op.batch, d * op.state()}, type, sequence}};
  if (op.cell == RnnCell::lstm) all.cx = {{l, d, op.batch, op.hidden}, type, Tag::ldnc};
  if (op.projection > 0)
    all.p = {{l, d, op.hidden, op.projection}, type, inputs_outermost ? Tag::ldio : Tag::ldoi};
  return all;
}

// With `g` the gradients, the backward primitive; `hint` gets the forward one.
dnnl::primitive_desc find_first(const dnnl::engine& engine, const Rnn& op, Descriptors v,
                                const Descriptors& g, dnnl::primitive_desc& hint) {
  for (memory::desc* weights : {&v.w, &v.r, &v.p}) {
    if (!weights->is_zero()) *weights = in_any_layout(*weights);
  }
  const auto pass = op.pass == RnnPass::infer ? dnnl::prop_kind::forward_inference
                                              : dnnl::prop_kind::forward_training;
  constexpr auto kBack = dnnl::prop_kind::backward;
  const auto way = op.bidirectional ? dnnl::rnn_direction::bidirectional_concat
                                    : dnnl::rnn_direction::unidirectional_left2right;
  const dnnl::primitive_attr attributes = base_attributes(op);
  const auto ends_with = [&](const dnnl::primitive_desc& forward) {
    hint = forward;
    return !forward || op.pass != RnnPass::backward;
  };
  if (op.cell == RnnCell::lstm) {
    const dnnl::lstm_forward::primitive_desc forward(engine, pass, way, v.x, v.hx, v.cx, v.w, v.r,
                                                     {}, v.p, v.bias, v.y, v.hx, v.cx, attributes,
                                                     true);
    if (ends_with(forward)) return hint;
    return dnnl::lstm_backward::primitive_desc(
        engine, kBack, way, v.x, v.hx, v.cx, v.w, v.r, {}, v.p, v.bias, v.y, v.hx, v.cx, g.x, g.hx,
        g.cx, g.w, g.r, {}, g.p, g.bias, g.y, g.hx, g.cx, forward, attributes, true);
  }
  if (op.cell == RnnCell::gru) {
    const dnnl::lbr_gru_forward::primitive_desc forward(engine, pass, way, v.x, v.hx, v.w, v.r,
                                                        v.bias, v.y, v.hx, attributes, true);
    if (ends_with(forward)) return hint;
    return dnnl::lbr_gru_backward::primitive_desc(engine, kBack, way, v.x, v.hx, v.w, v.r, v.bias,
                                                  v.y, v.hx, g.x, g.hx, g.w, g.r, g.bias, g.y, g.hx,
                                                  forward, attributes, true);
  }
  const auto function =
      op.cell == RnnCell::tanh ? dnnl::algorithm::eltwise_tanh : dnnl::algorithm::eltwise_relu;
  const dnnl::vanilla_rnn_forward::primitive_desc forward(
      engine, pass, function, way, v.x, v.hx, v.w, v.r, v.bias, v.y, v.hx, attributes, true);
  if (ends_with(forward)) return hint;
  return dnnl::vanilla_rnn_backward::primitive_desc(engine, kBack, function, way, v.x, v.hx, v.w,
                                                    v.r, v.bias, v.y, v.hx, g.x, g.hx, g.w, g.r,
                                                    g.bias, g.y, g.hx, forward, attributes, true);
}

}  // namespace

std::vector<Candidate> candidates(const dnnl::engine& engine, const Rnn& op) {
  require_one_primitive(op);
  const std::vector<TensorSpec> specs = op.tensors();
  const Rnn::Slots at = op.slots();
  const bool backward = op.pass == RnnPass::backward;
  const RnnWeights weights(op);
  const Descriptors v =
      describe(op, weights, describe_tensor(specs.front()).get_data_type(), false);
  const Descriptors g = describe(op, weights, memory::data_type::f32, true);
  Staging staging{
      .own_bytes = weights.own_bytes(),
      .before_prepare = [weights](const Bindings& bindings) { weights.pack(bindings); }};
  // The backward pass reads the results of a forward one, which the runner keeps.
  const auto result = [&](int id, std::size_t slot, const memory::desc& stored) {
    if (!backward || slot == kAbsent) return Argument{id, slot, stored, true};
    staging.own_bytes.push_back(specs[slot].bytes());
    return Argument{id, weights.position(staging.own_bytes.size() - 1), stored};
  };
  Arguments arguments{
      {DNNL_ARG_SRC_LAYER, at.value[Rnn::kInput], v.x},
      {DNNL_ARG_SRC_ITER, at.value[Rnn::kHidden], v.hx},
      {DNNL_ARG_SRC_ITER_C, at.value[Rnn::kMemory], v.cx},
      {DNNL_ARG_WEIGHTS_LAYER, weights.position(RnnWeights::kInputMatrix), v.w, false, true},
      {DNNL_ARG_WEIGHTS_ITER, weights.position(RnnWeights::kStateMatrix), v.r, false, true},
      {DNNL_ARG_WEIGHTS_PROJECTION, at.value[Rnn::kProjection], v.p, false, true},
      {DNNL_ARG_BIAS, weights.position(RnnWeights::kBias), v.bias},
      result(DNNL_ARG_DST_LAYER, at.y, v.y),
      result(DNNL_ARG_DST_ITER, at.hy, v.hx),
      result(DNNL_ARG_DST_ITER_C, at.cy, v.cx)};
  dnnl::primitive_desc hint;
  const dnnl::primitive_desc first = find_first(engine, op, v, g, hint);
  if (backward) {
    staging.forward = hint;
    staging.forward_arguments = arguments;
    staging.before_launch = [weights](const Bindings& bindings) {
      weights.clear_gradients(bindings);
    };
    staging.collect = [weights](const Bindings& bindings) { weights.unpack_gradients(bindings); };
    arguments.insert(
        arguments.end(),
        {{DNNL_ARG_DIFF_DST_LAYER, at.y, v.y},
         {DNNL_ARG_DIFF_DST_ITER, at.hy, v.hx},
         {DNNL_ARG_DIFF_DST_ITER_C, at.cy, v.cx},
         {DNNL_ARG_DIFF_SRC_LAYER, at.gradient[Rnn::kInput], v.x, true},
         {DNNL_ARG_DIFF_SRC_ITER, at.gradient[Rnn::kHidden], v.hx, true},
         {DNNL_ARG_DIFF_SRC_ITER_C, at.gradient[Rnn::kMemory], v.cx, true},
         {DNNL_ARG_DIFF_WEIGHTS_LAYER, weights.position(RnnWeights::kInputGradient), g.w, true},
         {DNNL_ARG_DIFF_WEIGHTS_ITER, weights.position(RnnWeights::kStateGradient), g.r, true},
         {DNNL_ARG_DIFF_WEIGHTS_PROJECTION, weights.position(RnnWeights::kProjectionGradient), g.p,
          true},
         {DNNL_ARG_DIFF_BIAS, weights.position(RnnWeights::kBiasGradient), g.bias, true}});
  }
  Search search(op, arguments, staging);
  search.add_all(first, true);
  return search.take();
}

}  // namespace dnnbench::onednn
