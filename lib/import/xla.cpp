// XLA's HLO custom calls, as the warnings of JAX and TensorFlow print them.
#include <algorithm>

#include "import/calls.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

// Each "f16[48,4,4,3]{3,2,1,0}" in the text, whose braces list the axes from the innermost.
std::vector<Operand> shapes_in(std::string_view text, std::size_t most) {
  std::vector<Operand> shapes;
  for (std::size_t at = 0;
       shapes.size() < most && (at = text.find('[')) != std::string_view::npos;) {
    const std::string type = translated(last_identifier(text.substr(0, at)), "type",
                                        {{"f64", "f64"},
                                         {"f32", "f32"},
                                         {"f16", "f16"},
                                         {"bf16", "bf16"},
                                         {"s8", "i8"},
                                         {"s32", "i32"},
                                         {"f8e4m3fn", "f8e4m3"},
                                         {"f8e5m2", "f8e5m2"}});
    const Dims dims = sizes_in(until(text.substr(at + 1), "]"), ',');
    text = after(text.substr(at), "]");
    if (!text.starts_with('{')) cut_short("a shape's layout");
    Dims order = sizes_in(until(text.substr(1), ":}"), ',');
    std::ranges::reverse(order);
    shapes.push_back(Operand::dense(type, dims, order));
  }
  return shapes;
}

Operand with_axes(const Operand& tensor, const Dims& axes) {
  Operand ordered{tensor.type};
  for (const std::int64_t axis : axes) {
    if (axis < 0 || axis >= std::ssize(tensor.dims) || axes.size() != tensor.dims.size())
      throw InputError("its labels of axes do not fit its shapes");
    ordered.dims.push_back(tensor.dims.begin()[axis]);
    ordered.strides.push_back(tensor.strides.begin()[axis]);
  }
  return ordered;
}

// `leading` are the labels of the two axes that come before the spatial ones.
Operand labelled(const Operand& tensor, std::string_view labels, std::string leading) {
  if (has(labels, "?")) inexpressible("a logged tensor of vectors");
  Dims axes;
  for (const char label : (std::move(leading) + "012").substr(0, labels.size()))
    axes.push_back(static_cast<std::int64_t>(labels.find(label)));
  return with_axes(tensor, axes);
}

class CustomCall {
 public:
  // `result` ends with the result's shapes, and `rest` begins with the operands.
  CustomCall(std::string_view result, std::string_view rest, Reading& reading)
      : reading_(reading),
        attributes_(rest.substr(0, rest.find("custom_call_target="))),
        target_(after(rest, "custom_call_target=")),
        operands_(shapes_in(rest.substr(0, rest.find("), ")), 4)),
        config_(after(rest, "backend_config=")) {
    if (!has(after(target_, "$"), "\"")) cut_short("its target");
    target_ = until(after(target_, "__"), "\\\"");
    // The config is JSON, and in older versions a string of JSON.
    std::erase_if(config_, [](char one) { return one == '\\' || one == '"' || one == ' '; });
    result = trim(result);
    const std::size_t begin = result.find_last_of(result.ends_with(')') ? '(' : ' ');
    const std::vector<Operand> results = shapes_in(result.substr(begin + 1), 1);
    if (results.empty()) cut_short("the result's shape");
    if (operands_.size() < 2) throw InputError("the call does not show its operands' shapes");
    result_ = results.front();
  }

  void read() {
    if (target_.starts_with("cudnn$conv")) return read_conv();
    if (!is_among(target_, {"cublas$gemm", "cublas$lt$matmul"})) inexpressible(quote(target_));
    read_matmul();
  }

 private:
  std::string_view setting(const std::string& key) const {
    const std::string_view rest = after(config_, key + ":");
    const std::string_view value = until(rest, rest.starts_with('[') ? "]" : ",}");
    if (value.size() == rest.size()) cut_short(key);
    return value.substr(rest.starts_with('[') ? 1 : 0);
  }

  // XLA allows TF32 unless it is asked for the highest precision.
  bool allows_tf32(bool highest) {
    if (highest || operands_[0].type != "f32") return false;
    reading_.notes.emplace_back("XLA's default precision allows TF32, so f32 imports as tf32");
    return true;
  }

  Strings conv_steps() const {
    const bool has_side_input = operands_.size() > 3;
    Strings steps = blend_steps(real_in(setting("conv_result_scale")),
                                has_side_input ? real_in(setting("side_input_scale")) : 0);
    steps.emplace_back("bias");
    steps.push_back(translated(setting("activation_mode"), "activation",
                               {{"kNone", ""},
                                {"0", ""},
                                {"kRelu", "relu"},
                                {"2", "relu"},
                                {"kRelu6", "relu6"},
                                {"kElu", "elu"},
                                {"kLeakyRelu", "leaky-relu:"},
                                {"kSigmoid", "sigmoid"},
                                {"kTanh", "tanh"}}));
    if (steps.back().ends_with(':'))
      steps.back() += fmt::format("{}", real_in(setting("leakyrelu_alpha")));
    return steps;
  }

  void read_conv() {
    ConvCall call{.pass = translated(after(target_, "$conv"), "convolution",
                                     {{"Forward", "fwd"},
                                      {"BiasActivationForward", "fwd"},
                                      {"BackwardInput", "bwd-data"},
                                      {"BackwardFilter", "bwd-filter"}}),
                  .tf32 = allows_tf32(has(attributes_, "{highest"))};
    // Labels and window are those of the forward pass.
    std::array tensors{operands_[0], operands_[1], result_};
    if (call.pass != "fwd") std::swap(tensors.at(call.pass == "bwd-data" ? 0 : 1), tensors[2]);
    const std::string_view labels = until(after(attributes_, "dim_labels="), ", ");
    call.x = labelled(tensors[0], until(labels, "_"), "bf");
    call.w = labelled(tensors[1], until(after(labels, "_"), "-"), "oi");
    call.y = labelled(tensors[2], after(labels, "->"), "bf");
    const std::string_view window = until(after(attributes_, "window={"), "}");
    const std::size_t rank = call.x.spatial().size();
    const auto per_axis = [&](std::string_view key, std::int64_t otherwise) {
      const std::string_view text = until(after(window, key), " ");
      return text.empty() ? Dims(rank, otherwise) : sizes_in(text, 'x');
    };
    call.window = {.stride = per_axis("stride=", 1), .dilation = per_axis("rhs_dilate=", 1)};
    const std::string_view pads = until(after(window, "pad="), " ");
    if (has(pads, "-")) inexpressible("negative padding");
    for (const std::string& pad : pads.empty() ? Strings(rank, "0_0") : split(pads, 'x')) {
      call.window.pad_begin.push_back(size_in(until(pad, "_")));
      call.window.pad_end.push_back(size_in(after(pad, "_")));
    }
    const Dims reversal = per_axis("rhs_reversal=", 0);
    call.flip = reversal != Dims(rank, 0);
    if (call.flip && reversal != Dims(rank, 1))
      inexpressible("mirroring only some axes of the filter");
    if (per_axis("lhs_dilate=", 1) != Dims(rank, 1) || has(attributes_, "batch_group_count="))
      inexpressible("a dilated or grouped batch of inputs");
    if (has(target_, "Bias")) call.post = conv_steps();
    add_conv(reading_, std::move(call));
  }

  // With its axes in the order of the product, the batch first.
  Operand matrix(std::size_t which, const std::string& side) const {
    const Operand& tensor = operands_[which];
    Dims axes = sizes_in(setting(side + "_batch_dimensions"), ',');
    const Dims contracted = sizes_in(setting(side + "_contracting_dimensions"), ',');
    if (contracted.size() != 1 || axes.size() + 2 != tensor.dims.size())
      inexpressible("a product with several axes for its rows, columns or sums");
    std::int64_t free = 0;
    while (free == contracted[0] || std::ranges::count(axes, free) > 0) ++free;
    axes.insert(axes.end(), {which == 0 ? free : contracted[0], which == 0 ? contracted[0] : free});
    return with_axes(tensor, axes);
  }

  void read_matmul() {
    MatmulCall call{matrix(0, "lhs"),
                    matrix(1, "rhs"),
                    result_,
                    "",
                    allows_tf32(has(config_, "HIGHEST")),
                    blend_steps(real_in(setting("alpha_real")), real_in(setting("beta")))};
    const std::string epilogue = translated(setting("epilogue"), "epilogue",
                                            {{"DEFAULT", ""},
                                             {"BIAS", "bias"},
                                             {"RELU", "relu"},
                                             {"BIAS_RELU", "bias+relu"},
                                             {"GELU", "gelu-tanh"},
                                             {"BIAS_GELU", "bias+gelu-tanh"}});
    for (const std::string& step : split(epilogue, '+')) call.post.push_back(step);
    reading_.problems.push_back(matmul_line(std::move(call)));
  }

  Reading& reading_;
  std::string_view attributes_;
  std::string_view target_;
  std::vector<Operand> operands_;
  std::string config_;
  Operand result_;
};

class XlaReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    constexpr std::string_view kCall = " custom-call(";
    const std::size_t at = line.find(kCall);
    if (at == std::string_view::npos) {
      if (!has(line, "custom_call_target=\"__cu")) return false;
      harvest_.refuse(place,
                      "the record is cut short: it lacks its shapes, which must be on this line");
      return true;
    }
    const std::string_view rest = line.substr(at + kCall.size());
    const bool ours = has(rest, "__cudnn$") || has(rest, "__cublas$") || has(rest, " window={");
    if (!ours && has(rest, "custom_call_target=")) return false;
    // A warning repeats a call for each algorithm that it tries.
    const bool tunes = has(line.substr(0, at), "lgorithm");
    const std::size_t begin =
        line.find_last_of(line.substr(0, at).ends_with(')') ? '(' : ' ', at - 1);
    harvest_.take(line.substr(begin + 1), place, tunes ? Use::mentioned : Use::executed,
                  [&](Reading& reading) { CustomCall(line.substr(0, at), rest, reading).read(); });
    return true;
  }
};

}  // namespace

std::unique_ptr<Reader> xla_reader(Harvest& harvest) {
  return std::make_unique<XlaReader>(harvest);
}

}  // namespace dnnbench
