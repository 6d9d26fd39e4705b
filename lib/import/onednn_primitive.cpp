#include "import/onednn_primitive.h"

#include <algorithm>

#include "import/onednn_descriptor.h"
#include "ops/axis_order.h"

namespace dnnbench {
namespace {

std::string type_of(const Primitive::Memory& memory) {
  return translated(memory.type, "type",
                    {{"f64", "f64"},
                     {"f32", "f32"},
                     {"f16", "f16"},
                     {"bf16", "bf16"},
                     {"s8", "i8"},
                     {"s32", "i32"},
                     {"f8_e4m3", "f8e4m3"},
                     {"f8_e5m2", "f8e5m2"}});
}

bool is_private(const Primitive::Memory& memory) {
  return memory.tag == "any" || memory.tag.find_first_of("0123456789") != std::string::npos;
}

// A tag is letters from a on, where x stands for all from c on, or a name such as nhwc.
Dims order_of(std::string tag, std::size_t rank) {
  const std::string letters = std::string("abcdefghijkl").substr(0, rank);
  if (const std::size_t x = tag.find('x'); x != std::string::npos)
    tag.replace(x, 1, letters.substr(std::min<std::size_t>(rank, 2)));
  if (rank == 1) return {0};
  const std::string axes =
      has(tag, "a") || rank > 5 ? letters : axis_letters(has(tag, "o") ? "oi" : "nc", rank - 2);
  Dims order;
  for (const char letter : tag) order.push_back(static_cast<std::int64_t>(axes.find(letter)));
  return order;
}

// NAME:ALPHA:BETA.
std::string function_step(const Strings& words) {
  const std::string name(
      until(words[0].starts_with("eltwise_") ? after(words[0], "_") : words[0], ":"));
  const std::string function = name.substr(0, std::min(name.find("_use_dst"), name.find("_dst")));
  std::string plain = translated(function, "function",
                                 {{"tanh", "tanh"},
                                  {"logistic", "sigmoid"},
                                  {"gelu_erf", "gelu"},
                                  {"gelu_tanh", "gelu-tanh"},
                                  {"relu", ""},
                                  {"linear", ""},
                                  {"elu", ""},
                                  {"swish", ""},
                                  {"bounded_relu", ""},
                                  {"clip", ""},
                                  {"clip_v2", ""}});
  const float alpha = words.size() > 1 ? real_in(words[1]) : 0;
  const float beta = words.size() > 2 ? real_in(words[2]) : 0;
  if (words.size() > 3 && real_in(words[3]) != 1) inexpressible("a scaled activation");
  if (function == "relu") return alpha == 0 ? "relu" : fmt::format("leaky-relu:{}", alpha);
  if (function == "linear") return fmt::format("linear:{}:{}", alpha, beta);
  if (is_among(function, {"elu", "swish", "bounded_relu"}))
    return fmt::format("{}:{}", function, alpha);
  if (is_among(function, {"clip", "clip_v2"}))
    return alpha == 0 ? fmt::format("clipped-relu:{}", beta)
                      : fmt::format("band-pass:{}:{}", alpha, beta);
  return plain;
}

class Translation {
 public:
  Translation(const Primitive& primitive, Reading& reading) : given_(primitive), reading_(reading) {
    for (const auto& [key, value] : given_.settings) {
      if (key.starts_with("attr-") && !value.empty()) read_attribute(key, value);
    }
  }

  void read() {
    const std::string& driver = given_.driver;
    if (driver == "conv" || driver == "deconv") return read_conv();
    if (driver == "matmul") return read_matmul();
    if (driver == "ip") return read_inner_product();
    if (driver == "bnorm") return read_batch_norm();
    if (!post_.empty()) inexpressible("a step that is fused with " + driver);
    if (driver == "pool") return read_pool();
    if (driver == "lnorm") return read_layer_norm();
    if (driver == "lrn") return read_lrn();
    if (driver == "softmax") return read_softmax();
    if (driver == "eltwise") return read_activation();
    if (driver == "rnn") return read_rnn();
    inexpressible("the primitive " + quote(driver));
  }

 private:
  void note(std::string text) { reading_.notes.push_back(std::move(text)); }
  void add(std::string_view family, Strings pieces) {
    reading_.problems.push_back(problem_line(family, std::move(pieces)));
  }
  std::string setting(const std::string& key, const std::string& otherwise = "") const {
    const auto found = given_.settings.find(key);
    return found != given_.settings.end() ? found->second : otherwise;
  }
  bool is_backward() const { return given_.pass.starts_with("bwd"); }
  std::string two_way_pass() const { return is_backward() ? "bwd" : "fwd"; }
  std::string three_way_pass() const { return is_backward() ? "bwd" : given_.pass; }

  void read_attribute(const std::string& key, const std::string& value) {
    if (key == "attr-post-ops") {
      for (const std::string& step : split(value, '+')) read_step(split(step, ':'));
    } else if (key == "attr-fpmath") {
      tf32_ = translated(value, "math mode", {{"strict", ""}, {"tf32", "tf32"}}) == "tf32";
    } else if (key == "attr-scales") {
      for (const std::string& scale : split(value, '+')) {
        if (!is_among(until(after(scale, ":"), ":"), {"0", "common"}))
          inexpressible("a scale per channel or block");
      }
      note(kScalesNote);
    } else if (!is_among(key, {"attr-scratchpad", "attr-deterministic"}) && value != "strict") {
      inexpressible(quote(key));
    }
  }

  void read_step(const Strings& words) {
    const std::string_view name = words[0].starts_with("binary_") ? after(words[0], "_") : words[0];
    if (name == "sum") {
      if (words.size() > 2 && words[2] != "0") inexpressible("a zero point");
      post_.push_back(blend_steps(1, words.size() > 1 ? real_in(words[1]) : 1)[1]);
    } else if (name == "add" || name == "mul") {
      post_.emplace_back(name);
      note("a binary post-op's side input imports with the output's size and type");
    } else {
      post_.push_back(function_step(words));
    }
  }

  // In a layout of the library's own, it is dense and, if an image, channels-last.
  Operand tensor(const Primitive::Memory& memory, Dims dims, bool is_image,
                 bool with_private = false) {
    if (dims.empty() || dims.size() > 12) throw InputError("a tensor needs 1 to 12 axes");
    if (!memory.strides.empty())
      return {type_of(memory), std::move(dims), strides_in(memory.strides, 'x')};
    if (is_private(memory) || with_private) {
      note(fmt::format("a layout that oneDNN chooses imports as {}",
                       is_image ? "channels-last" : "row-major"));
      return Operand::dense(type_of(memory), std::move(dims), is_image);
    }
    const Dims order = order_of(memory.tag, dims.size());
    return Operand::dense(type_of(memory), std::move(dims), order);
  }

  static Dims image_dims(const KeyedDescriptor& keys, const std::string& channels, Dims spatial,
                         std::int64_t batch) {
    spatial.insert(spatial.begin(), {batch, keys.size(channels)});
    return spatial;
  }
  std::int64_t batch(const KeyedDescriptor& keys) const {
    const std::int64_t forced = size_in(setting("mb", "0"));
    return forced > 0 ? forced : keys.size("mb", 2);
  }
  Dims listed_dims() const {
    Dims dims = sizes_in(without_name(given_.descriptor), 'x');
    if (const std::int64_t forced = size_in(setting("mb", "0")); forced > 0 && !dims.empty())
      dims[0] = forced;
    return dims;
  }

  // "SHAPE,TYPE,LAYOUT" for a primitive that keeps the type and the layout.
  std::string image_text(Dims dims, const std::string& window = "") {
    if (given_.source.type != given_.destination.type)
      inexpressible("changing the type in " + given_.driver);
    const Operand x = tensor(given_.source, std::move(dims), true);
    return fmt::format("{}{},{}{}", image_shape(x.dims), window, x.type,
                       x.dims.size() > 2 ? "," + layout_of({x}) : "");
  }

  Strings product_steps() {
    Strings steps = post_;
    if (given_.bias && !is_backward()) steps.insert(steps.begin(), "bias");
    if (given_.bias && given_.pass == "bwd-filter") note("the bias's gradient is left out");
    return steps;
  }

  void read_conv() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"g", "mb", "ic", "oc"}, "iokspd");
    const Sliding window = keys.window(given_.driver == "deconv");
    const bool chosen = is_private(given_.source) || is_private(given_.destination);
    const Operand x =
        tensor(given_.source, image_dims(keys, "ic", window.input, batch(keys)), true, chosen);
    const std::int64_t groups = std::max(keys.size("g", 1), 1L);
    if (x.dims[1] % groups != 0) throw InputError("ic does not split into g groups");
    Dims filter = window.taps;
    filter.insert(filter.begin(), {keys.size("oc"), x.dims[1] / groups});
    const Operand y =
        tensor(given_.destination, image_dims(keys, "oc", window.output, x.dims[0]), true, chosen);
    // A backend may repack the filter, so it follows the input.
    const Dims order = order_of(layout_of({x, y}), x.dims.size());
    add_conv(reading_, {x, Operand::dense(type_of(given_.weights), filter, order), y, window,
                        is_backward() ? given_.pass : "fwd", "", false, tf32_, product_steps()});
  }

  void read_matmul() {
    const Strings shapes = split(without_name(given_.descriptor), ':');
    if (shapes.size() < 2 ||
        has(given_.descriptor.substr(0, shapes[0].size() + shapes[1].size() + 1), "*"))
      throw InputError("the descriptor does not give both shapes");
    const Operand a = tensor(given_.source, sizes_in(shapes[0], 'x'), false);
    const Operand b = tensor(given_.weights, sizes_in(shapes[1], 'x'), false);
    if (a.dims.size() != b.dims.size())
      throw InputError("its shapes differ in their number of axes");
    Dims dims = a.dims;
    for (std::size_t i = 0; i + 2 < dims.size(); ++i) dims[i] = std::max(dims[i], b.dims[i]);
    dims.back() = b.dims.back();
    if (given_.bias && size_in(setting("bia_mask", "2")) != 1L << (dims.size() - 1))
      inexpressible("a bias that is not one per column");
    reading_.problems.push_back(
        matmul_line({a, b, tensor(given_.destination, dims, false), "", tf32_, product_steps()}));
  }

  void read_inner_product() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"mb", "ic", "oc"}, "i");
    const std::int64_t terms =
        Operand{.dims = image_dims(keys, "ic", keys.spatial_input(), 1)}.elements();
    const Operand x = Operand::dense(type_of(given_.source), {batch(keys), terms});
    const Operand y = Operand::dense(type_of(given_.destination), {batch(keys), keys.size("oc")});
    const bool outputs_last = !is_private(given_.weights) && (given_.weights.tag.ends_with('a') ||
                                                              given_.weights.tag.ends_with('o'));
    const Operand w = Operand::dense(type_of(given_.weights), {keys.size("oc"), terms},
                                     outputs_last ? Dims{1, 0} : Dims{0, 1});
    MatmulCall call{x, w.transposed(), y};
    if (given_.pass == "bwd-data") call = {y, w, x};
    if (given_.pass == "bwd-filter") call = {y.transposed(), x, w};
    call.tf32 = tf32_;
    call.post = product_steps();
    reading_.problems.push_back(matmul_line(std::move(call)));
  }

  void read_pool() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"mb", "ic"}, "iokspd");
    const Sliding window = keys.window(false);
    if (std::ranges::max(window.dilation) > 1) inexpressible("dilated pooling");
    add("pool", {image_text(image_dims(keys, "ic", window.input, batch(keys)), window.text()),
                 two_way_pass(),
                 translated(setting("alg", "max"), "algorithm",
                            {{"max", "max"},
                             {"pooling_max", "max"},
                             {"avg_np", "avg"},
                             {"avg_p", "avg-pad"},
                             {"pooling_avg_exclude_padding", "avg"},
                             {"pooling_avg_include_padding", "avg-pad"}})});
  }

  // A norm with given statistics is our inference, and one that computes them our training.
  void read_batch_norm() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"mb", "ic", "eps"}, "i");
    const std::string flags = setting("flags");
    if (has(flags, "g") && is_backward()) inexpressible("a gradient through fixed statistics");
    if (!has(flags, "s") && !(has(flags, "c") && has(flags, "h")))
      note("a norm imports with its scale and bias");
    const bool has_eps = keys.gives("eps") || given_.settings.contains("eps");
    if (!has_eps) note(kEpsNote);
    Strings steps{if_set(has(flags, "a"), "add"),
                  if_set(has(flags, "a") || has(flags, "r"), "relu")};
    steps.insert(steps.end(), post_.begin(), post_.end());
    const std::string forward = has(flags, "g") ? "infer" : "train";
    add("batchnorm",
        {image_text(image_dims(keys, "ic", keys.spatial_input(), batch(keys))),
         is_backward() ? "bwd" : forward, post_text(steps),
         if_set(has_eps, fmt::format("eps={}", keys.real("eps", real_in(setting("eps", "0")))))});
  }

  // "nROWScCOLUMNS,TYPE" along an axis that has to be contiguous.
  std::string rows_text(Dims dims, std::int64_t axis) {
    if (given_.source.type != given_.destination.type)
      inexpressible("changing the type in " + given_.driver);
    const Operand x = tensor(given_.source, std::move(dims), axis == 1);
    if (axis >= std::ssize(x.dims) || x.strides.size() != x.dims.size() ||
        x.dims.begin()[axis] == 0)
      throw InputError("its axis does not fit its shape");
    const std::int64_t columns = x.dims.begin()[axis];
    if (columns > 1 && x.strides.begin()[axis] != 1)
      inexpressible(given_.driver + " along an axis that is not contiguous");
    return fmt::format("n{}c{},{}", x.elements() / columns, columns, x.type);
  }

  void read_layer_norm() {
    const std::string flags = setting("flags");
    if (has(flags, "g")) inexpressible("a layer norm with given statistics");
    if (!has(flags, "c") && !has(flags, "s")) note("a norm imports with its scale and bias");
    note(kEpsNote);
    const Dims dims = listed_dims();
    add(has(flags, "m") ? "rmsnorm" : "layernorm",
        {rows_text(dims, std::ssize(dims) - 1), three_way_pass(),
         if_set(has(flags, "c") && !has(flags, "h"), "no-bias")});
  }

  void read_softmax() {
    add("softmax", {rows_text(listed_dims(), size_in(setting("axis", "1"))), two_way_pass(),
                    translated(setting("alg", "softmax"), "algorithm",
                               {{"softmax", ""},
                                {"softmax_accurate", ""},
                                {"logsoftmax", "log"},
                                {"softmax_log", "log"}})});
  }

  void read_lrn() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"mb", "ic", "ls", "alpha", "beta", "k"}, "i");
    if (!has(setting("alg", "across"), "across")) inexpressible("LRN within a channel");
    if (keys.size("ls", 5) % 2 == 0) inexpressible("oneDNN's even window of LRN");
    const bool complete = given_.settings.contains("k");
    if (!complete) note("LRN's alpha and k are not logged, and import as the defaults");
    add("lrn",
        {image_text(image_dims(keys, "ic", keys.spatial_input(), batch(keys))), two_way_pass(),
         fmt::format("size={},beta={}", keys.size("ls", 5), keys.real("beta", 0.75)),
         if_set(complete,
                fmt::format("alpha={},k={}", keys.real("alpha", 0x1p-13), keys.real("k", 1)))});
  }

  void read_activation() {
    Dims dims = listed_dims();
    if (dims.size() == 1) dims.insert(dims.begin(), 1);
    add("activation",
        {image_text(dims), two_way_pass(),
         "post=" + function_step({setting("alg"), setting("alpha", "0"), setting("beta", "0")})});
  }

  void read_rnn() {
    const KeyedDescriptor keys(given_.descriptor);
    keys.allow({"l", "t", "mb", "sic", "slc", "dhc", "dic"}, "");
    const std::int64_t hidden = keys.size("dhc", keys.size("sic"));
    const std::int64_t state = keys.size("dic", hidden);
    const bool both = translated(setting("direction", "left2right"), "direction",
                                 {{"left2right", ""},
                                  {"unidirectional_left2right", ""},
                                  {"concat", "both"},
                                  {"bidirectional_concat", "both"}}) == "both";
    if (state != keys.size("sic")) inexpressible("a state that changes its size");
    if (both && keys.size("l", 1) > 1)
      inexpressible("oneDNN's stack of layers that keeps the directions apart");
    if (setting("with-projection") == "true" && state == hidden)
      inexpressible("a projection that keeps the size");
    if (setting("with-peephole") == "true") inexpressible("an LSTM with peepholes");
    std::string cell =
        translated(setting("alg", "vanilla_rnn"), "cell",
                   {{"vanilla_lstm", "lstm"}, {"lbr_gru", "gru"}, {"vanilla_rnn", ""}});
    if (cell.empty()) cell = function_step({setting("activation", "relu")});
    const std::string type = type_of(given_.source);
    add("rnn", {fmt::format("t{}n{}i{}h{}l{}", keys.size("t", 1), batch(keys),
                            keys.size("slc", state), hidden, keys.size("l", 1)),
                types_text(type, type_of(given_.weights), type, "", tf32_), three_way_pass(), cell,
                if_set(both, "bidir"), if_set(state != hidden, fmt::format("proj={}", state)),
                if_set(is_among(given_.source.tag, {"bac", "ntc"}), "batch-major")});
  }

  const Primitive& given_;
  Reading& reading_;
  Strings post_;
  bool tf32_ = false;
};

}  // namespace

void add_primitive(Reading& reading, const Primitive& primitive) {
  Translation(primitive, reading).read();
}

}  // namespace dnnbench
