// The calls of cuDNN's legacy API.
#include <algorithm>

#include "import/cudnn_record.h"

namespace dnnbench {
namespace {

struct Call {
  const CudnnField& fields;
  std::int64_t version;
  Reading& reading;

  bool is(std::string_view part) const { return has(fields.name, part); }
  std::string pass() const { return is("Backward") ? "bwd" : "fwd"; }
  void add(std::string_view family, Strings pieces) const {
    reading.problems.push_back(problem_line(family, std::move(pieces)));
  }
  // Since version 8, only FMA_MATH forbids it.
  bool allows_tf32(const CudnnField& math) const {
    return version >= 8000 && math.word() != "FMA_MATH";
  }
  void require_no_blending() const {
    if (fields.any({"alpha", "alphaDataDiff"}).real() != 1 ||
        fields.any({"beta", "betaDataDiff"}).real() != 0)
      inexpressible("blending this operator's result with alpha and beta");
  }
};

std::string activation_step(const CudnnField& descriptor) {
  const std::string step = translated(descriptor["mode"].word(), "activation",
                                      {{"ACTIVATION_IDENTITY", ""},
                                       {"ACTIVATION_RELU", "relu"},
                                       {"ACTIVATION_SIGMOID", "sigmoid"},
                                       {"ACTIVATION_TANH", "tanh"},
                                       {"ACTIVATION_CLIPPED_RELU", "clipped-relu:"},
                                       {"ACTIVATION_ELU", "elu:"}});
  return step + if_set(step.ends_with(':'), fmt::format("{}", descriptor["coef"].real()));
}

void read_conv(const Call& call) {
  const CudnnField& fields = call.fields;
  const CudnnField& descriptor = fields["convDesc"];
  ConvCall conv{.pass = call.is("BackwardData") ? "bwd-data" : "fwd",
                .sums = descriptor["dataType"].data_type(),
                .flip = descriptor["mode"].word() == "CONVOLUTION",
                .tf32 = call.allows_tf32(descriptor["mathType"])};
  const Dims pad = descriptor["padA"].sizes();
  conv.window = {.stride = descriptor["strideA"].sizes(),
                 .pad_begin = pad,
                 .pad_end = pad,
                 .dilation = descriptor["dilationA"].sizes()};
  if (call.is("BackwardFilter")) conv.pass = "bwd-filter";
  conv.x = fields.any({"xDesc", "dxDesc", "srcDesc", "gradDesc"}).operand();
  conv.w = fields.any({"wDesc", "dwDesc", "filterDesc", "gradDesc"}).operand();
  conv.y = fields.any({"yDesc", "dyDesc", "destDesc", "diffDesc"}).operand();
  if (!call.is("Find"))
    conv.post =
        blend_steps(fields.any({"alpha", "alpha1"}).real(), fields.any({"beta", "alpha2"}).real());
  if (call.is("BiasActivation"))
    conv.post.insert(conv.post.end(), {"bias", activation_step(fields["activationDesc"])});
  add_conv(call.reading, conv);
  if (conv.x.dims[1] != conv.w.dims[1] * descriptor["groupCount"].size())
    throw InputError("its channels do not fit its groupCount");
}

void read_batch_norm(const Call& call) {
  const CudnnField& fields = call.fields;
  call.require_no_blending();
  const Operand x = fields["xDesc"].operand();
  const CudnnField* const fused = fields.find({"bnOps"});
  const std::string_view steps = fused != nullptr ? fused->word() : "";
  std::string pass = call.is("Inference") ? "infer" : call.pass();
  if (call.is("Training"))
    pass = fmt::format("train,momentum={}", fields["exponentialAverageFactor"].real());
  if (call.is("Backward") && fields["betaParamDiff"].real() != 0)
    call.reading.notes.emplace_back("adding to the parameters' earlier gradients is left out");
  call.add(
      "batchnorm",
      {image_shape(x.dims), x.type, layout_of({x, fields.any({"dxDesc", "yDesc"}).operand()}), pass,
       fmt::format("eps={}", fields["epsilon"].real()),
       if_set(has(fields["mode"].word(), "PER_ACTIVATION"), "per-activation"),
       post_text({if_set(has(steps, "ADD"), "add"),
                  has(steps, "ACTIVATION") ? activation_step(fields["activationDesc"]) : ""})});
}

void read_pool(const Call& call) {
  const CudnnField& fields = call.fields;
  call.require_no_blending();
  const CudnnField& descriptor = fields["poolingDesc"];
  Operand x = fields.any({"srcDesc", "xDesc"}).operand();
  Operand y = fields.any({"destDesc", "yDesc"}).operand();
  // Backward, the source is the forward pass's output.
  if (call.is("Backward") && fields.find({"srcDesc"}) != nullptr) std::swap(x, y);
  const Dims pad = descriptor["paddingA"].sizes();
  const Sliding window{
      x.spatial(), descriptor["windowDimA"].sizes(), descriptor["strideA"].sizes(), pad, {}, {},
      y.spatial()};
  call.add("pool", {image_shape(x.dims) + window.text(), x.type, layout_of({x, y}), call.pass(),
                    translated(descriptor["mode"].word(), "pooling mode",
                               {{"POOLING_MAX", "max"},
                                {"POOLING_MAX_DETERMINISTIC", "max"},
                                {"POOLING_AVERAGE_COUNT_INCLUDE_PADDING", "avg-pad"},
                                {"POOLING_AVERAGE_COUNT_EXCLUDE_PADDING", "avg"}}),
                    if_set(descriptor["maxpoolingNanOpt"].word() == "PROPAGATE_NAN" &&
                               has(descriptor["mode"].word(), "MAX"),
                           "nan")});
}

std::vector<Operand> input_and_output(const CudnnField& fields) {
  return {fields.any({"xDesc", "srcDesc"}).operand(),
          fields.any({"dxDesc", "destDiffDesc", "yDesc", "destDesc"}).operand()};
}

void add_elementwise(const Call& call, std::string_view family, const std::string& attributes) {
  call.require_no_blending();
  const std::vector<Operand> both = input_and_output(call.fields);
  call.add(family,
           {image_shape(both[0].dims), both[0].type, layout_of(both), call.pass(), attributes});
}

void read_activation(const Call& call) {
  add_elementwise(call, "activation", "post=" + activation_step(call.fields["activationDesc"]));
}

void read_lrn(const Call& call) {
  const CudnnField& norm = call.fields["normDesc"];
  add_elementwise(
      call, "lrn",
      fmt::format("size={},alpha={},beta={},k={}", norm["lrnN"].size(), norm["lrnAlpha"].real(),
                  norm["lrnBeta"].real(), norm["lrnK"].real()));
}

void read_softmax(const Call& call) {
  call.require_no_blending();
  const std::vector<Operand> both = input_and_output(call.fields);
  const Operand& x = both[0];
  const std::string layout = layout_of(both);
  const bool by_channel = call.fields["mode"].word() == "SOFTMAX_MODE_CHANNEL";
  const std::int64_t columns = by_channel ? x.dims[1] : x.elements() / std::max(x.dims[0], 1L);
  if (columns == 0 || (by_channel ? columns > 1 && x.strides[1] != 1 : layout.front() != 'n'))
    inexpressible("a softmax along an axis that is not contiguous");
  call.add("softmax", {fmt::format("n{}c{}", x.elements() / columns, columns), x.type, call.pass(),
                       if_set(call.fields["algorithm"].word() == "SOFTMAX_LOG", "log")});
}

void read_transform(const Call& call) {
  const std::vector<Operand> both = input_and_output(call.fields);
  if (call.is("Ex") || call.fields["beta"].real() != 0)
    inexpressible("a transform that pads, folds or adds");
  call.add("transform", {image_shape(both[0].dims), both[0].type, layout_of({both[0]}),
                         "to=" + layout_of({both[1]}), "out=" + both[1].type,
                         fmt::format("scale={}", call.fields["alpha"].real())});
}

void read_ctc(const Call& call) {
  const Operand x = call.fields["probsDesc"].operand();
  const CudnnField& descriptor = call.fields["ctcLossDesc"];
  if (x.dims.size() != 3) throw InputError("probsDesc needs three axes");
  const CudnnField* const longest = call.fields.find({"maxLabelLength"});
  call.reading.notes.emplace_back("CTC's lengths are not logged, and import as ragged");
  if (descriptor["normMode"].word() != "LOSS_NORMALIZATION_SOFTMAX")
    call.reading.notes.emplace_back("a CTC loss of probabilities imports as one of logits");
  call.add("ctc",
           {fmt::format("t{}n{}c{}l{}", x.dims[0], x.dims[1], x.dims[2],
                        (longest != nullptr ? *longest : descriptor["maxLabelLength"]).size()),
            x.type, "lengths=ragged"});
}

void read_rnn(const Call& call) {
  // Our backward pass holds both of cuDNN's, and the other one counts it.
  if (call.is("BackwardWeights")) return;
  const CudnnField& rnn = call.fields["rnnDesc"];
  const CudnnField& x = call.fields["xDesc"];
  const Dims dims = x["dimA"].sizes();
  const Dims lengths = x["seqLengthArray"].sizes();
  if (dims.size() != 3 || std::ssize(lengths) != dims[1]) cut_short("a length for each sequence");
  if (rnn["clipMode"].word() != "RNN_CLIP_NONE") inexpressible("clipping an LSTM's memory");
  if (rnn["biasMode"].word() != "RNN_DOUBLE_BIAS")
    call.reading.notes.emplace_back("an RNN imports with both of its biases");
  if (x["layout"].word().ends_with("_PACKED"))
    call.reading.notes.emplace_back("packed sequences import as padded ones");
  std::string pass = call.pass();
  if (pass == "fwd")
    pass = call.fields["fwdMode"].word() == "FWD_MODE_TRAINING" ? "train" : "infer";
  Strings steps;
  for (const std::int64_t length : lengths) steps.push_back(std::to_string(length));
  const CudnnField* const dropout = rnn.find({"dropoutDesc"});
  const bool drops = dropout != nullptr && pass != "infer" && rnn["numLayers"].size() > 1;
  const std::string type = x["dataType"].data_type();
  call.add(
      "rnn",
      {fmt::format("t{}n{}i{}h{}l{}", dims[0], dims[1], rnn["inputSize"].size(),
                   rnn["hiddenSize"].size(), rnn["numLayers"].size()),
       types_text(type, type, type, "", call.allows_tf32(rnn["mathMode"])), pass,
       translated(rnn["cellMode"].word(), "cell",
                  {{"LSTM", "lstm"}, {"GRU", "gru"}, {"RNN_TANH", "tanh"}, {"RNN_RELU", "relu"}}),
       if_set(rnn["bidirectional"].word() == "BIDIRECTIONAL", "bidir"),
       if_set(rnn["inputMode"].word() == "SKIP_INPUT", "skip-input"),
       if_set(has(x["layout"].word(), "BATCH_MAJOR"), "batch-major"),
       if_set(rnn["projSize"].size() != rnn["hiddenSize"].size(), "proj=" + rnn["projSize"].value),
       if_set(std::ranges::count(lengths, dims[0]) != dims[1], "lengths=" + join(steps, "x")),
       drops ? fmt::format("dropout={}", (*dropout)["dropout"].real()) : ""});
}

void refuse(const Call& call) { inexpressible(call.fields.name); }

using Read = void (*)(const Call&);

// Null for functions that only create, set or query.
Read reader_of(std::string_view function) {
  static constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, Read>>(
      {{"cudnnConvolutionBackwardBias", refuse},
       {"cudnnConvolution", read_conv},
       {"cudnnFindConvolution", read_conv},
       {"cudnnBatchNormalization", read_batch_norm},
       {"cudnnPooling", read_pool},
       {"cudnnActivation", read_activation},
       {"cudnnLRN", read_lrn},
       {"cudnnSoftmax", read_softmax},
       {"cudnnTransformTensor", read_transform},
       {"cudnnCTCLoss", read_ctc},
       {"cudnnRNNForwardInference", refuse},
       {"cudnnRNNForwardTraining", refuse},
       {"cudnnRNNForward", read_rnn},
       {"cudnnRNNBackwardData_v8", read_rnn},
       {"cudnnRNNBackwardWeights_v8", read_rnn},
       {"cudnnRNNBackward", refuse},
       {"cudnnAddTensor", refuse},
       {"cudnnOpTensor", refuse},
       {"cudnnReduceTensor", refuse},
       {"cudnnScaleTensor", refuse},
       {"cudnnNormalization", refuse},
       {"cudnnDivisiveNormalization", refuse},
       {"cudnnDropoutForward", refuse},
       {"cudnnDropoutBackward", refuse},
       {"cudnnSpatialTf", refuse},
       {"cudnnMultiHeadAttn", refuse},
       {"cudnnFusedOpsExecute", refuse},
       {"cudnnIm2Col", refuse}});
  const auto* const found = std::ranges::find_if(
      kPrefixes, [&](const auto& entry) { return function.starts_with(entry.first); });
  return found != kPrefixes.end() ? found->second : nullptr;
}

}  // namespace

bool is_legacy_work(std::string_view function) { return reader_of(function) != nullptr; }

void read_legacy_call(const CudnnField& call, std::int64_t version, Reading& reading) {
  reader_of(call.name)({call, version, reading});
}

}  // namespace dnnbench
