#include "import/benchdnn_options.h"

#include "import/onednn_descriptor.h"
#include "import/onednn_primitive.h"

namespace dnnbench {
namespace {

constexpr std::size_t kMostChoices = 10'000;

// "A" for all three tensors, "A:B" for source and destination, or "A:B:C".
void distribute(const std::string& text, std::string Primitive::Memory::* field,
                Primitive& primitive) {
  const Strings values = split(text, ':');
  primitive.source.*field = values.front();
  primitive.weights.*field = values[values.size() > 2 ? 1 : 0];
  primitive.destination.*field = values.back();
}

void set_direction(const std::string& value, Primitive& primitive) {
  primitive.pass = translated(value, "direction",
                              {{"fwd_b", "train"},
                               {"fwd_d", "train"},
                               {"fwd_i", "infer"},
                               {"bwd_d", "bwd-data"},
                               {"bwd_dw", "bwd-data"},
                               {"bwd_w", "bwd-filter"},
                               {"bwd_wb", "bwd-filter"}});
  primitive.bias = value.ends_with('b');
}

Primitive with_defaults(const std::string& driver) {
  Primitive primitive{driver};
  const bool weighted = is_among(driver, {"conv", "deconv", "ip"});
  set_direction(weighted ? "fwd_b" : "fwd_d", primitive);
  if (driver == "rnn") primitive.pass = "infer";
  if (!weighted && driver != "matmul") distribute("abx", &Primitive::Memory::tag, primitive);
  if (driver == "bnorm") primitive.settings["eps"] = "0.0625";
  if (driver == "lrn") primitive.settings["k"] = "1";
  return primitive;
}

bool is_setting(std::string_view name) {
  return name.starts_with("attr-") ||
         is_among(name, {"mb", "alg", "flags", "axis", "direction", "activation", "with-peephole",
                         "with-projection", "bia_mask", "bia-dt", "bia_dt"});
}

void apply(const std::string& name, const std::string& value, Primitive& primitive) {
  if (name == "dir" || name == "prop") return set_direction(value, primitive);
  if (name == "dt" || name == "cfg") return distribute(value, &Primitive::Memory::type, primitive);
  if (name == "tag") return distribute(value, &Primitive::Memory::tag, primitive);
  if (name == "strides") return distribute(value, &Primitive::Memory::strides, primitive);
  const std::map<std::string_view, std::string*> fields{{"stag", &primitive.source.tag},
                                                        {"wtag", &primitive.weights.tag},
                                                        {"dtag", &primitive.destination.tag},
                                                        {"sdt", &primitive.source.type},
                                                        {"ddt", &primitive.destination.type}};
  if (!fields.contains(name) && !is_setting(name))
    inexpressible("benchdnn's option " + quote("--" + name));
  (is_setting(name) ? primitive.settings[name] : *fields.at(name)) = value;
}

}  // namespace

bool is_benchdnn_driver(std::string_view name) {
  return is_among(name, {"conv",    "deconv",     "pool",    "matmul",  "ip",      "bnorm",
                         "lnorm",   "lrn",        "softmax", "rnn",     "eltwise", "binary",
                         "brgemm",  "concat",     "gnorm",   "graph",   "prelu",   "reduction",
                         "reorder", "resampling", "sdpa",    "shuffle", "sum",     "zeropad"});
}

bool is_benchdnn_knob(std::string_view name) {
  return name.starts_with("perf-") || name.starts_with("ctx-") || name.starts_with("max-") ||
         is_among(name, {"mode",
                         "mode-modifier",
                         "engine",
                         "verbose",
                         "impl",
                         "skip-impl",
                         "global-impl",
                         "global-skip-impl",
                         "allow-enum-tags-only",
                         "cpu-isa-hints",
                         "check-ref-impl",
                         "inplace",
                         "canonical",
                         "fast-ref",
                         "fix-times-per-prb",
                         "repeats-per-prb",
                         "cold-cache",
                         "mem-check",
                         "memory-kind",
                         "num-streams",
                         "stream-kind",
                         "summary",
                         "start",
                         "match",
                         "stat_tag",
                         "ss_dt",
                         "runtime_dims_masks",
                         "trivial-strides",
                         "skip-nonlinear"});
}

bool is_benchdnn_option(std::string_view name) {
  return is_benchdnn_driver(name) || is_benchdnn_knob(name) || is_setting(name) ||
         name.ends_with("tag") ||
         is_among(name, {"reset", "batch", "dir", "prop", "dt", "sdt", "ddt", "cfg", "strides"});
}

std::string benchdnn_driver_of(std::string_view descriptor) {
  const std::string_view shape = without_name(descriptor);
  const bool slides = has(shape, "kd") || has(shape, "kh") || has(shape, "kw");
  if (has(shape, "sic")) return "rnn";
  if (has(shape, "oc")) return slides ? "conv" : "ip";
  if (has(shape, "ic") && slides) return "pool";
  if (has(shape, "ls")) return "lrn";
  if (has(shape, "eps")) return "bnorm";
  return if_set(has(shape, "x") && has(shape, ":"), "matmul");
}

std::vector<BenchdnnOptions> benchdnn_choices(const BenchdnnOptions& options) {
  std::vector<BenchdnnOptions> choices(1);
  for (const auto& [name, list] : options) {
    const Strings values = split(list, ',');
    if (choices.size() * values.size() > kMostChoices)
      throw InputError("its options make over {} problems of one descriptor", kMostChoices);
    std::vector<BenchdnnOptions> more;
    for (const BenchdnnOptions& choice : choices) {
      for (const std::string& value : values) {
        more.push_back(choice);
        if (!value.empty()) more.back()[name] = value;
      }
    }
    choices = std::move(more);
  }
  return choices;
}

void add_benchdnn_problem(Reading& reading, const std::string& driver,
                          const BenchdnnOptions& choice, std::string_view descriptor) {
  if (driver.empty())
    throw InputError(
        "the descriptor does not tell benchdnn's driver; begin the file with one, such as --bnorm");
  if (driver == "eltwise") throw InputError("benchdnn's eltwise driver is not read");
  Primitive primitive = with_defaults(driver);
  primitive.descriptor = descriptor;
  for (const auto& [name, value] : choice) apply(name, value, primitive);
  for (const char* name : {"bia-dt", "bia_dt"})
    primitive.bias |= choice.contains(name) && choice.at(name) != "undef";
  add_primitive(reading, primitive);
  if (const std::string name = name_in_descriptor(descriptor); !name.empty()) {
    for (std::string& problem : reading.problems) problem += ",name=" + name;
  }
}

}  // namespace dnnbench
