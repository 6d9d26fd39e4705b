// The ConvolutionParams dump that PyTorch adds to a cuDNN error.
#include "import/calls.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

// `record` has a line for each SECTION.KEY=VALUE.
void read_dump(std::string_view record, Reading& reading) {
  const auto value = [&](const std::string& key) {
    const std::string_view text = until(after(record, "\n" + key + "="), "\n");
    if (text.empty()) cut_short(key);
    return text;
  };
  // Every list ends in a comma or a bracket.
  const auto list = [&](const std::string& key) {
    std::string_view text = value(key);
    if (!text.ends_with(',') && !text.ends_with(']')) cut_short("the end of " + key);
    text.remove_suffix(1);
    return strides_in(text.substr(text.starts_with('[') ? 1 : 0), ',');
  };
  const auto sizes = [&](const std::string& key, std::size_t count) {
    Dims given = list(key);
    if (given.size() < count) cut_short("the end of " + key);
    given.resize(count);
    for (const std::int64_t size : given) size_in(std::to_string(size));
    return given;
  };
  const auto rank = static_cast<std::size_t>(parse_integer(value("input.nbDims"), "nbDims", 3, 5));
  const auto type = [&](const std::string& tensor) {
    return translated(after(value(tensor + ".type"), "CUDNN_DATA_"), "type",
                      {{"FLOAT", "f32"}, {"DOUBLE", "f64"}, {"HALF", "f16"}, {"BFLOAT16", "bf16"}});
  };
  const auto image = [&](const std::string& tensor) {
    return Operand{type(tensor), sizes(tensor + ".dimA", rank), list(tensor + ".strideA")};
  };
  const Dims pad = sizes("padding", rank - 2);
  const Sliding window{.stride = sizes("stride", rank - 2),
                       .pad_begin = pad,
                       .pad_end = pad,
                       .dilation = sizes("dilation", rank - 2)};
  add_conv(reading, {.x = image("input"),
                     .w = Operand::dense(type("weight"), sizes("weight.dimA", rank),
                                         value("weight.tensor_format") == "CUDNN_TENSOR_NHWC"),
                     .y = image("output"),
                     .window = window,
                     .pass = std::string(until(after(record, "\npass="), "\n")),
                     .tf32 = has(record, "\nallow_tf32=true")});
}

class PytorchReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    if (has(line, "ConvolutionParams")) {
      if (has(line, "data_type = ")) harvest_.refuse(place, "the dump has lost its line breaks");
      if (!trim(line).ends_with("ConvolutionParams")) return false;
      finish();
      record_ = "ConvolutionParams\n";
      section_.clear();
      place_ = place;
      return true;
    }
    if (record_.empty()) return false;
    constexpr std::int64_t kLongestDump = 80;
    const std::size_t equals = line.find(" = ");
    if (place.line > place_.line + kLongestDump) {
      finish();
    } else if (has(line, " algorithm: ")) {
      if (has(line, "Forward")) record_ += "pass=fwd\n";
      if (has(line, "Backward data")) record_ += "pass=bwd-data\n";
      if (has(line, "Backward filter")) record_ += "pass=bwd-filter\n";
      finish();
    } else if (has(line, ": TensorDescriptor") || has(line, ": FilterDescriptor")) {
      section_ = std::string(last_identifier(line.substr(0, line.rfind(": ")))) + ".";
    } else if (equals != std::string_view::npos) {
      record_ += fmt::format("{}{}={}\n", section_, last_identifier(line.substr(0, equals)),
                             trim(line.substr(equals + 3)));
    }
    return false;
  }

  void finish() override {
    if (record_.empty()) return;
    harvest_.take(record_, place_, Use::executed,
                  [&](Reading& reading) { read_dump(record_, reading); });
    record_.clear();
  }

 private:
  std::string record_;
  std::string section_;
  Place place_;
};

}  // namespace

std::unique_ptr<Reader> pytorch_reader(Harvest& harvest) {
  return std::make_unique<PytorchReader>(harvest);
}

}  // namespace dnnbench
