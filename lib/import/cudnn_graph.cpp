// The operation graphs of cuDNN's backend API.
#include <algorithm>

#include "import/cudnn_record.h"

namespace dnnbench {
namespace {

// "MATMUL", "NORM_FORWARD", or for a pointwise operation its mode, such as "RELU_FWD".
std::string kind_of(const CudnnField& operation) {
  if (const CudnnField* pointwise = operation.find({"pwDesc"}))
    return std::string(after((*pointwise)["mode"].word(), "POINTWISE_"));
  const std::string_view kind = after(operation.type, "_OPERATION_");
  return std::string(kind.substr(0, kind.rfind("_DESCRIPTOR")));
}

bool is_virtual(const CudnnField& tensor) { return tensor["isVirtual"].value == "true"; }

std::string clamp_step(const CudnnField& pointwise) {
  const float low = pointwise["ReluLowerClip"].real();
  const float high = pointwise["ReluUpperClip"].real();
  const float slope = pointwise["ReluLowerClipSlope"].real();
  const bool unbounded = high == HUGE_VALF;
  if (low == 0 && unbounded) return slope == 0 ? "relu" : fmt::format("leaky-relu:{}", slope);
  if (slope != 0 || unbounded) inexpressible("this kind of relu");
  return low == 0 ? fmt::format("clipped-relu:{}", high)
                  : fmt::format("band-pass:{}:{}", low, high);
}

class Graph {
 public:
  Graph(const CudnnField& graph, const CudnnField* engine, Reading& reading) : reading_(reading) {
    for (const CudnnField& child : graph.children) {
      if (child.name == "operation") left_.push_back(&child);
    }
    if (left_.size() > 256) inexpressible("a graph of over 256 operations");
    const CudnnField* const notes = engine != nullptr ? engine->find({"numericalNotes"}) : nullptr;
    tf32_ =
        notes != nullptr && notes->find({"CUDNN_NUMERICAL_NOTE_TENSOR_CORE",
                                         "CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS"}) != nullptr;
  }

  void read() {
    Strings kinds;
    for (const CudnnField* operation : left_) kinds.push_back(kind_of(*operation));
    if (std::ranges::count(kinds, "MATMUL") > 1 && std::ranges::count(kinds, "EXP") > 0)
      return read_attention(join(kinds, " "));
    const auto main = std::ranges::find_if(
        left_, [](const CudnnField* one) { return one->find({"pwDesc"}) == nullptr; });
    if (main == left_.end() && left_.size() > 1) inexpressible("a graph of pointwise steps alone");
    const CudnnField& operation = **(main == left_.end() ? left_.begin() : main);
    std::erase(left_, &operation);
    const std::string kind = kind_of(operation);
    if (kind.starts_with("CONVOLUTION_")) {
      read_conv(operation, kind);
    } else if (kind == "MATMUL") {
      read_matmul(operation);
    } else if (kind.starts_with("NORM_")) {
      read_norm(operation, kind == "NORM_BACKWARD");
    } else if (kind.starts_with("RESAMPLE_")) {
      read_pool(operation, kind == "RESAMPLE_BWD");
    } else {
      read_activation(operation, kind);
    }
    if (!left_.empty())
      inexpressible(
          fmt::format("{} fused in this way with {}", quote(kind_of(*left_[0])), quote(kind)));
  }

 private:
  void add(std::string_view family, Strings pieces) {
    reading_.problems.push_back(problem_line(family, std::move(pieces)));
  }

  std::string activation_step(const CudnnField& operation) {
    const std::string kind = kind_of(operation);
    const std::string function =
        kind.substr(0, kind.find(kind.ends_with("_BWD") ? "_BWD" : "_FWD"));
    if (function == "RELU") return clamp_step(operation["pwDesc"]);
    if (function == "ELU") return fmt::format("elu:{}", operation["pwDesc"]["EluAlpha"].real());
    if (function == "SWISH")
      reading_.notes.emplace_back("swish's factor is not logged, and imports as 1");
    return translated(function, "operation",
                      {{"IDENTITY", ""},
                       {"SIGMOID", "sigmoid"},
                       {"TANH", "tanh"},
                       {"GELU", "gelu"},
                       {"GELU_APPROX_TANH", "gelu-tanh"},
                       {"SWISH", "swish"}});
  }

  void add_binary_steps(const CudnnField& operation, bool own_is_first, std::size_t channel_axis) {
    const Operand other = operation[own_is_first ? "bDesc" : "xDesc"].operand();
    const Dims whole = operation["yDesc"]["dimA"].sizes();
    const float own_factor = operation[own_is_first ? "alpha1" : "alpha2"].real();
    const float factor = operation[own_is_first ? "alpha2" : "alpha1"].real();
    const bool adds = kind_of(operation) == "ADD";
    post_.push_back(blend_steps(adds ? own_factor : own_factor * factor, 0)[0]);
    if (other.dims == whole) {
      post_.push_back(adds ? blend_steps(1, factor)[1] : "mul");
    } else if (!adds && other.elements() == 1) {
      reading_.notes.emplace_back(kScalesNote);
    } else if (adds && factor == 1 && channel_axis < whole.size() &&
               other.dims.size() == whole.size() &&
               other.dims[channel_axis] == whole[channel_axis] &&
               other.elements() == whole[channel_axis]) {
      post_.emplace_back("bias");
    } else {
      inexpressible("a side input that is broadcast in this way");
    }
  }

  // Takes the pointwise steps that follow a tensor into `post_`, and returns their output.
  Operand follow(const CudnnField* tensor, std::size_t channel_axis) {
    while (is_virtual(*tensor)) {
      const auto reads = [&](const CudnnField& operation, std::string_view name) {
        return operation.find({name}) != nullptr &&
               operation[name]["uid"].value == (*tensor)["uid"].value;
      };
      const auto next = std::ranges::find_if(left_, [&](const CudnnField* one) {
        return one->find({"pwDesc"}) != nullptr && (reads(*one, "xDesc") || reads(*one, "bDesc"));
      });
      if (next == left_.end()) break;
      const CudnnField& operation = **next;
      if (kind_of(operation).ends_with("_BWD")) break;
      left_.erase(next);
      if (is_among(kind_of(operation), {"ADD", "MUL"})) {
        add_binary_steps(operation, reads(operation, "xDesc"), channel_axis);
      } else {
        post_.push_back(activation_step(operation));
      }
      tensor = &operation["yDesc"];
    }
    return tensor->operand();
  }

  void read_conv(const CudnnField& operation, const std::string& kind) {
    const CudnnField& descriptor = operation["convDesc"];
    post_ = blend_steps(operation["alpha"].real(), operation["beta"].real());
    const auto tensor = [&](std::string_view name, std::string_view gradient, bool is_output) {
      const CudnnField& field = operation.any({name, gradient});
      return is_output ? follow(&field, 1) : field.operand();
    };
    const std::string pass = translated(
        after(kind, "_"), "pass",
        {{"FORWARD", "fwd"}, {"BACKWARD_DATA", "bwd-data"}, {"BACKWARD_FILTER", "bwd-filter"}});
    ConvCall call{.x = tensor("xDesc", "dxDesc", pass == "bwd-data"),
                  .w = tensor("wDesc", "dwDesc", pass == "bwd-filter"),
                  .y = tensor("yDesc", "dyDesc", pass == "fwd"),
                  .pass = pass,
                  .sums = descriptor["computeType"].data_type(),
                  .flip = descriptor["mode"].word() == "CONVOLUTION",
                  .tf32 = tf32_};
    call.window = {.stride = descriptor["strideA"].sizes(),
                   .pad_begin = descriptor["lowerPadA"].sizes(),
                   .pad_end = descriptor["upperPadA"].sizes(),
                   .dilation = descriptor["dilationA"].sizes()};
    call.post = post_;
    add_conv(reading_, std::move(call));
  }

  void read_matmul(const CudnnField& operation) {
    const CudnnField& product = operation["cDesc"];
    const Operand d = follow(&product, product["dimA"].sizes().size() - 1);
    reading_.problems.push_back(
        matmul_line({operation["aDesc"].operand(), operation["bDesc"].operand(), d,
                     operation["matmulDesc"]["mathPrec"].data_type(), tf32_, post_}));
  }

  void read_norm(const CudnnField& operation, bool backward) {
    const std::string family =
        translated(operation["mode"].word(), "mode of norm",
                   {{"0", "layernorm"}, {"2", "batchnorm"}, {"4", "rmsnorm"}});
    const Operand x = operation["xDesc"].operand();
    const Operand y = backward ? operation["dxDesc"].operand() : follow(&operation["yDesc"], 1);
    if (x.type != y.type) inexpressible("a norm that changes the type");
    std::string pass = "bwd";
    if (!backward) pass = operation["fmode"].word() == "1" ? "train" : "infer";
    reading_.notes.emplace_back(kEpsNote);
    if (family == "batchnorm")
      return add(family, {image_shape(x.dims), x.type, layout_of({x, y}), pass, post_text(post_)});
    const Operand scale = operation["scaleDesc"].operand();
    const std::int64_t columns = std::max(scale.elements(), 1L);
    layout_of({x, y});
    for (std::size_t i = 0; i < x.dims.size(); ++i) {
      if (i >= scale.dims.size() || (scale.dims[i] > 1 && x.strides[i] >= columns))
        inexpressible("a norm along axes that are not contiguous");
    }
    add(family, {fmt::format("n{}c{}", x.elements() / columns, columns), x.type, pass,
                 if_set(operation.find({"biasDesc", "dBiasDesc"}) == nullptr, "no-bias"),
                 post_text(post_)});
  }

  void read_pool(const CudnnField& operation, bool backward) {
    const CudnnField& descriptor = operation["resampleDesc"];
    const std::string mode = translated(descriptor["mode"].word(), "mode of resampling",
                                        {{"2", "avg-pad"}, {"3", "max"}, {"4", "avg"}});
    const auto whole_numbers = [&](std::string_view name) {
      Dims sizes;
      for (const std::string& fraction :
           split(until(after(descriptor[name].value, "["), "]"), ',')) {
        if (has(fraction, "/") && !fraction.ends_with("/1")) inexpressible("a fractional window");
        sizes.push_back(size_in(until(fraction, "/")));
      }
      return sizes;
    };
    const Operand x = operation.any({"dxDesc", "xDesc"}).operand();
    const Operand y = operation.any({"dyDesc", "yDesc"}).operand();
    const Sliding window{x.spatial(),
                         whole_numbers("windowDimA"),
                         whole_numbers("strideA"),
                         whole_numbers("prePaddingA"),
                         whole_numbers("postPaddingA"),
                         {},
                         y.spatial()};
    add("pool", {image_shape(x.dims) + window.text(), x.type, layout_of({x, y}), mode,
                 backward ? "bwd" : "fwd",
                 if_set(mode == "max" && descriptor["nanOpt"].word() == "PROPAGATE_NAN", "nan")});
  }

  void read_activation(const CudnnField& operation, const std::string& kind) {
    const std::string step = activation_step(operation);
    const Operand x = operation["xDesc"].operand();
    add("activation",
        {image_shape(x.dims), x.type, layout_of({x, operation.any({"yDesc", "dxDesc"}).operand()}),
         kind.ends_with("_BWD") ? "bwd" : "fwd", "post=" + step});
  }

  // cuDNN's frontend spells attention out, so its steps tell which kind it is.
  void read_attention(const std::string& kinds) {
    std::string_view rest = kinds;
    const auto next_is = [&](std::string_view steps) {
      const bool found = rest.starts_with(steps);
      rest.remove_prefix(found ? steps.size() : 0);
      return found;
    };
    const bool backward = next_is("MUL REDUCTION MUL ");
    const bool known = next_is("MATMUL ");
    if (next_is("MUL "))
      reading_.notes.emplace_back("attention's scale is not logged, and imports as the default");
    const bool biased = next_is("ADD ");
    if (backward) next_is("SUB ");
    std::string mask = if_set(next_is("GEN_INDEX GEN_INDEX CMP_GE BINARY_SELECT "), "causal");
    if (next_is("GEN_INDEX GEN_INDEX ADD SUB CMP_GE BINARY_SELECT ")) mask = "causal-end";
    const bool plain = backward ? next_is("EXP ") && !has(rest, "RNG") && !has(rest, "GEN_INDEX")
                                : is_among(rest, {"REDUCTION SUB EXP REDUCTION LOG ADD DIV MATMUL",
                                                  "REDUCTION SUB EXP REDUCTION DIV MATMUL"});
    if (!known || !plain)
      throw InputError("an attention graph with other masks, lengths or dropout is not read");
    const CudnnField& scores = *left_[backward ? 3 : 0];
    const Operand q = scores["aDesc"].operand();
    const Dims k = scores["bDesc"]["dimA"].sizes();
    const Dims o = (backward ? (*left_[0])["xDesc"] : (*left_.back())["cDesc"])["dimA"].sizes();
    if (q.dims.size() != 4 || k.size() != 4 || o != q.dims)
      inexpressible("attention with two head sizes");
    const bool by_head = q.is_stored_as({0, 1, 2, 3});
    if (!by_head && !q.is_stored_as({0, 2, 1, 3})) inexpressible("this layout of attention");
    std::string pass = "bwd";
    if (!backward)
      pass = has(rest, "LOG") && !is_virtual((*left_.rbegin()[2])["yDesc"]) ? "train" : "infer";
    add("attention",
        {fmt::format("b{}h{}g{}q{}k{}d{}", q.dims[0], q.dims[1], k[1], q.dims[2], k[3], q.dims[3]),
         q.type, by_head ? "bhsd" : "bshd", pass, mask, if_set(biased, "bias")});
  }

  Reading& reading_;
  std::vector<const CudnnField*> left_;  // The operations that are not yet part of the problem.
  Strings post_;
  bool tf32_ = false;
};

}  // namespace

void read_graph(const CudnnField& graph, const CudnnField* engine, Reading& reading) {
  Graph(graph, engine, reading).read();
}

}  // namespace dnnbench
