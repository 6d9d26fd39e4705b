// MIOpenDriver's command lines, typed or as MIOpen logs them.
#include <algorithm>
#include <span>

#include "import/calls.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

struct Flag {
  char letter;
  std::string_view name;
  std::string_view otherwise;  // Empty if it has to be given.
};

constexpr auto kConvFlags = std::to_array<Flag>({{'n', "batchsize", "100"},
                                                 {'c', "in_channels", "3"},
                                                 {'k', "out_channels", "32"},
                                                 {'!', "in_d", "32"},
                                                 {'H', "in_h", "32"},
                                                 {'W', "in_w", "32"},
                                                 {'@', "fil_d", "3"},
                                                 {'y', "fil_h", "3"},
                                                 {'x', "fil_w", "3"},
                                                 {'#', "conv_stride_d", "1"},
                                                 {'u', "conv_stride_h", "1"},
                                                 {'v', "conv_stride_w", "1"},
                                                 {'$', "pad_d", "0"},
                                                 {'p', "pad_h", "0"},
                                                 {'q', "pad_w", "0"},
                                                 {'^', "dilation_d", "1"},
                                                 {'l', "dilation_h", "1"},
                                                 {'j', "dilation_w", "1"},
                                                 {'%', "trans_output_pad_d", "0"},
                                                 {'Y', "trans_output_pad_h", "0"},
                                                 {'X', "trans_output_pad_w", "0"},
                                                 {'g', "group_count", "1"},
                                                 {'_', "spatial_dim", "2"},
                                                 {'m', "mode", "conv"},
                                                 {'z', "pad_mode", "default"},
                                                 {'F', "forw", "0"},
                                                 {'b', "bias", "0"},
                                                 {'I', "in_layout", "nchw"},
                                                 {'f', "fil_layout", "nchw"},
                                                 {'O', "out_layout", "nchw"},
                                                 {'S', "solution"},
                                                 {'s', "search"},
                                                 {'o', "dump_output"},
                                                 {'C', "verification_cache"},
                                                 {'P', "printconv"},
                                                 {'d', "in_data"},
                                                 {'e', "weights"},
                                                 {'a', "in_bias"},
                                                 {'D', "dout_data"}});
constexpr auto kPoolFlags = std::to_array<Flag>({{'n', "batchsize"},
                                                 {'c', "in_channels"},
                                                 {'H', "in_h"},
                                                 {'W', "in_w"},
                                                 {0, "input"},
                                                 {'Z', "win_d", "3"},
                                                 {'y', "win_h", "3"},
                                                 {'x', "win_w", "3"},
                                                 {'s', "pool_stride_d", "1"},
                                                 {'v', "pool_stride_h", "1"},
                                                 {'u', "pool_stride_w", "1"},
                                                 {'o', "pad_d", "0"},
                                                 {'p', "pad_h", "0"},
                                                 {'q', "pad_w", "0"},
                                                 {'m', "mode", "max"},
                                                 {'F', "forw", "0"},
                                                 {'M', "index_position"}});
constexpr auto kNormFlags = std::to_array<Flag>({{'n', "batchsize", "32"},
                                                 {'c', "in_channels", "3"},
                                                 {'D', "in_d", "0"},
                                                 {'H', "in_h", "32"},
                                                 {'W', "in_w", "32"},
                                                 {'m', "mode", "0"},
                                                 {'F', "forw", "0"},
                                                 {'b', "back", "0"},
                                                 {'L', "layout", "nchw"},
                                                 {'s', "save"},
                                                 {'r', "run"}});
constexpr auto kCommonFlags =
    std::to_array<Flag>({{'t', "time"}, {'V', "verify"}, {'i', "iter"}, {'w', "wall"}});

bool is_flag(std::string_view word) {
  return word.starts_with("--") ? word.size() > 2 && word[2] != '-'
                                : word.size() == 2 && word[0] == '-';
}

class Command {
 public:
  // `words` begins with the verb, and may go on with a shell's operators.
  Command(const Strings& words, std::span<const Flag> flags) : flags_(flags.begin(), flags.end()) {
    flags_.insert(flags_.end(), kCommonFlags.begin(), kCommonFlags.end());
    std::size_t i = 1;
    for (; i < words.size() && words[i].starts_with('-'); i += 2) {
      const std::string& word = words[i];
      const auto flag = std::ranges::find_if(flags_, [&](const Flag& one) {
        return word.starts_with("--") ? word.substr(2) == one.name
                                      : word.size() > 1 && word[1] == one.letter;
      });
      if (flag == flags_.end()) inexpressible("the flag " + quote(word));
      if (i + 1 == words.size()) cut_short("a value for " + quote(word));
      given_[flag->name] = lower_case(until(words[i + 1], "`'\";"));
    }
    if (i + 1 < words.size() && is_flag(words[i + 1]) &&
        words[i].find_first_not_of("0123456789") == std::string::npos)
      throw InputError("{} is the value of no flag", quote(words[i]));
  }

  bool gives(std::string_view name) const { return given_.contains(name); }
  std::string text(std::string_view name) const {
    if (gives(name)) return given_.at(name);
    const Flag& flag = *std::ranges::find(flags_, name, &Flag::name);
    if (flag.otherwise.empty()) cut_short(fmt::format("--{}", name));
    return std::string(flag.otherwise);
  }
  std::int64_t size(std::string_view name) const { return size_in(text(name)); }
  Dims sizes(const std::string& prefix, std::size_t rank) const {
    Dims all;
    for (const char axis : std::string_view("dhw").substr(3 - rank))
      all.push_back(size(prefix + axis));
    return all;
  }
  Dims image(std::size_t rank) const {
    Dims dims = sizes("in_", rank);
    dims.insert(dims.begin(), {size("batchsize"), size("in_channels")});
    return dims;
  }
  std::string layout(std::string_view name) const {
    return translated(text(name), "layout",
                      {{"nchw", "nchw"}, {"ncdhw", "nchw"}, {"nhwc", "nhwc"}, {"ndhwc", "nhwc"}});
  }

 private:
  std::vector<Flag> flags_;
  std::map<std::string_view, std::string> given_;
};

// MIOpen pads evenly, and only where dilation has no effect.
void apply_pad_mode(const std::string& mode, Sliding& window) {
  const Dims ones(window.input.size(), 1);
  if (mode == "default" || window.transposed || (window.dilation != ones && window.taps != ones))
    return;
  const bool same =
      translated(mode, "padding mode", {{"same", "same"}, {"valid", "valid"}}) == "same";
  for (std::size_t i = 0; i < ones.size(); ++i) {
    const std::int64_t rest = window.input[i] % std::max(window.stride[i], 1L);
    window.pad_begin[i] =
        same ? std::max(window.taps[i] - (rest != 0 ? rest : window.stride[i]), 0L) / 2 : 0;
  }
}

void read_conv(const Command& command, const std::string& type, std::string_view prefix,
               Reading& reading) {
  const auto rank =
      static_cast<std::size_t>(parse_integer(command.text("spatial_dim"), "--spatial_dim", 2, 3));
  Sliding window{
      command.sizes("in_", rank),
      command.sizes("fil_", rank),
      command.sizes("conv_stride_", rank),
      command.sizes("pad_", rank),
      {},
      command.sizes("dilation_", rank),
      {},
      translated(command.text("mode"), "mode", {{"conv", ""}, {"trans", "trans"}}) == "trans"};
  apply_pad_mode(command.text("pad_mode"), window);
  if (window.transposed) {
    if (has(prefix, "LogCmd") && command.size("group_count") > 1)
      throw InputError(
          "MIOpen logs a grouped transposed convolution with another -k than its driver takes");
    window.output = command.sizes("trans_output_pad_", rank);
    for (std::size_t i = 0; i < rank; ++i)
      window.output[i] += checked_product(window.input[i], window.stride[i]) - window.stride[i] +
                          checked_product(window.taps[i], window.dilation[i]) - window.dilation[i] +
                          1 - 2 * window.pad_begin[i];
  } else {
    window.pad_end = window.pad_begin;
  }
  const std::string layout = command.layout("in_layout");
  if (layout != command.layout("out_layout"))
    inexpressible("an input and an output in different layouts");
  const std::string filter = command.layout("fil_layout") == "nchw" ? "oihw" : "ohwi";
  std::int64_t directions = parse_integer(command.text("forw"), "-F", 0, 7);
  // Old logs name the function instead.
  for (const auto& [function, bit] : {std::pair{"ConvolutionForward", 1},
                                      {"ConvolutionBackwardData", 2},
                                      {"ConvolutionBackwardWeights", 4}}) {
    if (!command.gives("forw") && has(prefix, function)) directions = bit;
  }
  if (directions == 0 && !command.gives("forw"))
    reading.notes.emplace_back("the pass is not stated, so all three import");
  for (const auto& [pass, bit] : {std::pair{"fwd", 1}, {"bwd-data", 2}, {"bwd-filter", 4}}) {
    if (directions != 0 && (directions & bit) == 0) continue;
    reading.problems.push_back(problem_line(
        "conv",
        {fmt::format("{}k{}g{}{}", image_shape(command.image(rank)), command.size("out_channels"),
                     command.size("group_count"), window.text()),
         type, if_set(type == "i8", "out=i32"), layout, pass,
         if_set(layout != command.layout("fil_layout"), "filter=" + filter),
         if_set(bit == 1 && command.size("bias") != 0, "post=bias")}));
  }
}

void read_pool(const Command& command, const std::string& type, Reading& reading) {
  const Strings input = split(command.gives("input") ? command.text("input") : "", ',');
  Operand x =
      Operand::dense(type, command.gives("input") ? sizes_in(input[0], 'x') : command.image(2),
                     input.back().ends_with("hwc"));
  if (input.size() > 1 && !input[1].starts_with('n')) x.strides = strides_in(input[1], 'x');
  const std::string layout = layout_of({x});
  const std::size_t rank = x.dims.size() - 2;
  const Sliding window{x.spatial(), command.sizes("win_", rank),
                       command.sizes("pool_stride_", rank), command.sizes("pad_", rank),
                       command.sizes("pad_", rank)};
  const std::int64_t directions = parse_integer(command.text("forw"), "-F", 0, 2);
  for (const auto& [pass, bit] : {std::pair{"fwd", 1}, {"bwd", 2}}) {
    if (directions == 0 || directions == bit)
      reading.problems.push_back(problem_line(
          "pool", {image_shape(x.dims) + window.text(), type, layout, pass,
                   translated(command.text("mode"), "mode",
                              {{"max", "max"}, {"avg", "avg"}, {"avg_in", "avg-pad"}})}));
  }
}

void read_norm(const Command& command, const std::string& type, Reading& reading) {
  const std::string pass = command.size("back") != 0
                               ? "bwd"
                               : translated(command.text("forw"), "direction",
                                            {{"0", "train"}, {"1", "train"}, {"2", "infer"}});
  reading.notes.emplace_back(kEpsNote);
  reading.problems.push_back(problem_line(
      "batchnorm",
      {image_shape(command.image(command.size("in_d") > 0 ? 3 : 2)), type, command.layout("layout"),
       pass, if_set(command.size("mode") == 0, "per-activation")}));
}

void read_command(const Strings& words, std::string_view prefix, Reading& reading) {
  using Verb = std::pair<std::string_view, std::span<const Flag>>;
  for (const auto& [verb, flags] :
       {Verb{"conv", kConvFlags}, {"pool", kPoolFlags}, {"bnorm", kNormFlags}}) {
    if (!words[0].starts_with(verb)) continue;
    const std::string type =
        translated(after(words[0], verb), "type",
                   {{"", "f32"}, {"fp16", "f16"}, {"bfp16", "bf16"}, {"int8", "i8"}});
    const Command command(words, flags);
    // MIOpen logs every size, and then this flag.
    const std::string_view last = verb == "bnorm" ? "back" : "time";
    if (!prefix.empty() && !command.gives(last)) cut_short(fmt::format("--{}", last));
    const auto gives = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::all_of(names, [&](std::string_view name) { return command.gives(name); });
    };
    if ((verb != "pool" && !gives({"batchsize", "in_channels", "in_h", "in_w"})) ||
        (verb == "conv" && !gives({"out_channels", "fil_h", "fil_w"})))
      reading.notes.emplace_back("sizes that are not given take MIOpenDriver's defaults");
    if (verb == "conv") return read_conv(command, type, prefix, reading);
    return (verb == "pool" ? read_pool : read_norm)(command, type, reading);
  }
  inexpressible("MIOpenDriver's " + quote(words[0]));
}

class MiopenReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    line = trim(line);
    if (!open_.empty() && !continues(line, place)) finish();
    if (open_.empty()) {
      if (!has(line, "MIOpenDriver") || line.starts_with('#')) return false;
      place_ = place;
    }
    last_line_ = place.line;
    escaped_ = line.ends_with('\\');
    open_.append(line.substr(0, line.size() - (escaped_ ? 1 : 0))) += ' ';
    return true;
  }

  void finish() override {
    const std::string whole = std::exchange(open_, {});
    const std::string_view line = whole;
    const std::size_t at = line.find("MIOpenDriver");
    if (at == std::string_view::npos) return;
    const std::string_view arguments = trim(after(line.substr(at), " "));
    // Prose mentions the program too.
    if (!trim(after(arguments, " ")).starts_with('-') && !has(line, "Command [")) return;
    // A time or a thread may precede the function's name.
    const std::size_t function = std::min(line.find("Command ["), line.find("miopenConvolution"));
    const std::size_t begin = std::min(function, at);
    const std::string_view prefix = line.substr(begin, at - begin);
    harvest_.take(line.substr(begin), place_, has(prefix, "Find") ? Use::mentioned : Use::executed,
                  [&](Reading& reading) {
                    if (arguments.empty()) cut_short("its arguments");
                    read_command(words_of(arguments), prefix, reading);
                  });
  }

 private:
  // Mail and terminals wrap a command before a flag or its value, without a backslash.
  bool continues(std::string_view line, const Place& place) const {
    if (place.line != last_line_ + 1 || open_.size() > 1 << 16) return false;
    if (escaped_) return true;
    const std::string_view first = until(line, " ");
    const std::string_view so_far = trim(open_);
    return !has(line, "MIOpenDriver") && !first.empty() &&
           (is_flag(first) || is_flag(so_far.substr(so_far.rfind(' ') + 1)) ||
            (std::isdigit(static_cast<unsigned char>(first[0])) != 0 &&
             is_flag(until(after(line, " "), " "))));
  }

  std::string open_;
  Place place_;
  std::int64_t last_line_ = 0;
  bool escaped_ = false;
};

}  // namespace

std::unique_ptr<Reader> miopen_reader(Harvest& harvest) {
  return std::make_unique<MiopenReader>(harvest);
}

}  // namespace dnnbench
