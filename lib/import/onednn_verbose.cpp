// The lines of ONEDNN_VERBOSE, from MKL-DNN's to those of version 3.
#include <algorithm>

#include "import/onednn_primitive.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789.e-+") == std::string_view::npos;
}

// "src:f32:p:blocked:abcd::f0", "src_f32::blocked:abcd:f0" or "fsrc:nchw", without its name.
Primitive::Memory memory_in(Strings pieces, std::string& name) {
  name = pieces[0];
  if (pieces.size() == 2) {
    name.erase(0, 1);
    return {pieces[1] == "undef" ? "undef" : "", pieces[1]};
  }
  if (pieces.size() > 1 && pieces[1].find_first_not_of("apo0") == std::string::npos) {
    const std::size_t end = std::min(name.find("_f8_"), name.rfind('_'));
    pieces.insert(pieces.begin() + 1, name.substr(end + 1));
    name = name.substr(0, end);
  }
  pieces.resize(std::max<std::size_t>(pieces.size(), 6));
  if (pieces[3] == "sparse") inexpressible("a sparse tensor");
  return {pieces[1], pieces[3] == "blocked" ? pieces[4] : "any",
          if_set(!pieces[5].starts_with('f'), pieces[5])};
}

void read_memories(std::string_view text, Primitive& primitive, Reading& reading) {
  std::map<std::string, Primitive::Memory> found;
  for (const std::string& word : words_of(text)) {
    std::string name;
    Primitive::Memory memory = memory_in(split(word, ':'), name);
    if (memory.type == "undef") continue;
    if (memory.type.empty()) {
      memory.type = "f32";
      reading.notes.emplace_back("this old log gives no type, which imports as f32");
    }
    if (has(word, "_mask")) primitive.settings["bia_mask"] = after(word, "_mask");
    found.try_emplace(name, memory);
  }
  const auto first_of = [&](std::initializer_list<std::string> names) -> const Primitive::Memory* {
    const auto* const name =
        std::ranges::find_if(names, [&](const std::string& one) { return found.contains(one); });
    return name != names.end() ? &found.at(*name) : nullptr;
  };
  const Primitive::Memory* const source = first_of({"src", "data", "src_layer", "diff_src", "dst"});
  if (source == nullptr) cut_short("its source");
  const Primitive::Memory* const weights = first_of({"wei", "wei_layer"});
  const Primitive::Memory* const destination = first_of({"dst"});
  primitive.source = *source;
  primitive.weights = *(weights != nullptr ? weights : source);
  primitive.destination = *(destination != nullptr ? destination : source);
  primitive.bias = found.contains("bia");
  if (found.contains("wei_peephole")) primitive.settings["with-peephole"] = "true";
}

// `text` is KIND,IMPLEMENTATION,PASS,MEMORIES,SETTINGS...,DESCRIPTOR.
void read_primitive(std::string_view text, Reading& reading) {
  Strings columns = split(text, ',');
  // Some locales put a comma in the time.
  if (columns.size() > 6 && is_number(columns.back()) && !columns.rbegin()[1].empty() &&
      !has(columns.rbegin()[1], "alg:") && !has(columns.rbegin()[1], "flags:"))
    columns.pop_back();
  if (columns.size() < 6) cut_short("its descriptor");
  Primitive primitive{.driver = translated(columns[0], "primitive",
                                           {{"convolution", "conv"},
                                            {"deconvolution", "deconv"},
                                            {"matmul", "matmul"},
                                            {"inner_product", "ip"},
                                            {"pooling", "pool"},
                                            {"pooling_v2", "pool"},
                                            {"batch_normalization", "bnorm"},
                                            {"layer_normalization", "lnorm"},
                                            {"lrn", "lrn"},
                                            {"softmax", "softmax"},
                                            {"softmax_v2", "softmax"},
                                            {"eltwise", "eltwise"},
                                            {"rnn", "rnn"}}),
                      .pass = translated(columns[2], "pass",
                                         {{"undef", "infer"},
                                          {"forward_inference", "infer"},
                                          {"forward_training", "train"},
                                          {"backward_data", "bwd-data"},
                                          {"backward", "bwd-data"},
                                          {"backward_weights", "bwd-filter"}}),
                      .descriptor = columns.back()};
  read_memories(columns[3], primitive, reading);
  for (const std::string& word :
       words_of(lower_case(join({columns.begin() + 4, columns.end() - 1}, " ")))) {
    const std::string key(until(word, ":"));
    // Any other spelling is an attribute of an old version.
    const bool known = key.starts_with("attr-") ||
                       is_among(key, {"alg", "flags", "axis", "alpha", "beta", "direction",
                                      "activation", "runtime_dims_masks"});
    if (!known && !is_among(word, {"scratchpad_mode:user", "scratchpad_mode:user;"}))
      inexpressible("the attribute " + quote(key));
    primitive.settings[key] = has(word, ":") ? after(word, ":") : "set";
  }
  if (primitive.settings.contains("flags") && is_number(primitive.settings["flags"]))
    throw InputError("the flags of this old log are not read");
  add_primitive(reading, primitive);
}

class OnednnReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    std::string_view rest = after(line, "_verbose,");
    if (rest.empty()) return false;
    const auto skip_if = [&](auto&& test) {
      if (test(until(rest, ","))) rest = after(rest, ",");
    };
    skip_if(
        [](std::string_view word) { return word.starts_with('v') && is_number(word.substr(1)); });
    // A time stamp, in which some locales put a comma.
    skip_if(is_number);
    skip_if(is_number);
    skip_if([](std::string_view word) { return word == "primitive"; });
    const std::string_view operation = until(rest, ",");
    const bool creates = until(operation, ":") == "create" &&
                         !is_among(after(operation, ":"), {"check", "dispatch"});
    if (operation != "exec" && !creates) return true;
    rest = after(rest, ",");
    skip_if(
        [](std::string_view word) { return word.starts_with("cpu") || word.starts_with("gpu"); });
    const std::size_t time = rest.rfind(',');
    if (time == std::string_view::npos || !is_number(trim(rest.substr(time + 1)))) {
      harvest_.refuse(place, "the record is cut short: it lacks its time");
      return true;
    }
    const std::string_view kind = until(rest, ",");
    const bool moves = is_among(kind, {"reorder", "concat", "sum", "zero_pad"});
    harvest_.take(
        moves ? kind : rest.substr(0, time), place, creates ? Use::mentioned : Use::executed,
        [&](Reading& reading) {
          if (!moves) return read_primitive(rest.substr(0, time), reading);
          reading.notes.push_back(fmt::format(
              "oneDNN's {} only gathers data for other primitives, and is left out", kind));
        });
    return true;
  }
};

}  // namespace

std::unique_ptr<Reader> onednn_reader(Harvest& harvest) {
  return std::make_unique<OnednnReader>(harvest);
}

}  // namespace dnnbench
