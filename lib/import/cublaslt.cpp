// cuBLASLt's trace records: KEY=VALUE words, with descriptors in brackets.
#include <cctype>

#include "import/calls.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

constexpr int kMostWrappedLines = 32;

// `words` begins with a space. Only what differs from its default is logged.
std::string_view value_of(std::string_view words, std::string_view key,
                          std::string_view otherwise = {}) {
  const std::string_view value = until(after(words, fmt::format(" {}=", key)), " ");
  return value.empty() ? otherwise : value;
}

std::string descriptor(std::string_view record, std::string_view name) {
  const std::string_view rest = after(record, fmt::format(" {}=[", name));
  if (!has(rest, "]")) cut_short(name);
  return " " + std::string(until(rest, "]"));
}

Operand matrix(const std::string& words, std::string_view operation) {
  if (value_of(words, "batchMode", "STRIDED").ends_with("ARRAY"))
    inexpressible("a batch of pointers");
  const std::int64_t leading = size_in(value_of(words, "ld"));
  const bool by_rows = translated(value_of(words, "order", "ORDER_COL"), "order",
                                  {{"ORDER_COL", "columns"}, {"ORDER_ROW", "rows"}}) == "rows";
  const Operand operand{translated(value_of(words, "type"), "type",
                                   {{"R_64F", "f64"},
                                    {"R_32F", "f32"},
                                    {"R_16F", "f16"},
                                    {"R_16BF", "bf16"},
                                    {"R_8F_E4M3", "f8e4m3"},
                                    {"R_8F_E5M2", "f8e5m2"},
                                    {"R_8I", "i8"},
                                    {"R_32I", "i32"}}),
                        {size_in(value_of(words, "batchCount", "1")),
                         size_in(value_of(words, "rows")), size_in(value_of(words, "cols"))},
                        {strides_in(value_of(words, "stridedBatchOffset", "0"), ',').at(0),
                         by_rows ? leading : 1, by_rows ? 1 : leading}};
  return operation == "OP_N" ? operand : operand.transposed();
}

void read_matmul(std::string_view record, Reading& reading) {
  const std::string compute = descriptor(record, "computeDesc");
  if (!has(after(record, " beta="), " ")) cut_short("beta");
  for (const std::string& word : words_of(compute)) {
    if ((has(word, "ScaleMode=") && !has(word, "SCALAR")) ||
        (word.starts_with("pointerMode=") && has(word, "VECTOR")))
      inexpressible("scaling by blocks or vectors, " + quote(word) + ",");
  }
  const std::string sums = translated(value_of(compute, "computeType"), "compute type",
                                      {{"COMPUTE_16F", "f16"},
                                       {"COMPUTE_16F_PEDANTIC", "f16"},
                                       {"COMPUTE_32F", ""},
                                       {"COMPUTE_32F_PEDANTIC", ""},
                                       {"COMPUTE_32F_FAST_TF32", "tf32"},
                                       {"COMPUTE_64F", ""},
                                       {"COMPUTE_64F_PEDANTIC", ""},
                                       {"COMPUTE_32I", ""},
                                       {"COMPUTE_32I_PEDANTIC", ""}});
  MatmulCall call{matrix(descriptor(record, "Adesc"), value_of(compute, "transa", "OP_N")),
                  matrix(descriptor(record, "Bdesc"), value_of(compute, "transb", "OP_N")),
                  matrix(descriptor(record, "Ddesc"), "OP_N"), sums, sums == "tf32"};
  if (call.a.type.starts_with("f8") && value_of(compute, "fastAccumulationFlag", "0") != "0")
    call.sums = "fast";
  const std::string_view beta = value_of(record, "beta");
  if (beta == "?") reading.notes.emplace_back("beta is not logged, and imports as 0");
  call.post = blend_steps(1, beta == "?" ? 0 : real_in(beta));
  const std::string epilogue =
      translated(value_of(compute, "epilogue", "EPILOGUE_DEFAULT"), "epilogue",
                 {{"EPILOGUE_DEFAULT", ""},
                  {"EPILOGUE_BIAS", "bias"},
                  {"EPILOGUE_RELU", "relu"},
                  {"EPILOGUE_RELU_BIAS", "bias+relu"},
                  {"EPILOGUE_GELU", "gelu-tanh"},
                  {"EPILOGUE_GELU_BIAS", "bias+gelu-tanh"}});
  for (const std::string& step : split(epilogue, '+')) call.post.push_back(step);
  call.post.push_back(if_set(has(compute, " amaxDPointer="), "amax"));
  call.bias_per_row = true;
  if (has(compute, "ScalePointer=")) reading.notes.emplace_back(kScalesNote);
  reading.problems.push_back(matmul_line(std::move(call)));
}

// A launcher's "[rank0]:" before the rest of a wrapped record would close its descriptor.
std::string_view without_prefix(std::string_view line) {
  line = trim(line);
  while (has(line, " ") && (!has(until(line, " "), "=") || line.starts_with('[')))
    line = trim(after(line, " "));
  return line;
}

class CublasLtReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    const std::string_view rest = after(line, "[cublasLt][");
    if (rest.empty() && lines_ == 0) return false;
    if (!rest.empty()) {
      settle();
      // Other functions' traces, such as cublasLtHSHMatmul's for cuBLAS, have the same form.
      if (!has(rest, "[Trace]") || !has(rest, "Matmul]")) {
        if (set_up_.line == 0 && has(rest, "[cublasLtMatmul")) set_up_ = place;
        return true;
      }
      place_ = place;
      line = after(rest, "Matmul]");
    } else if (!has(line, "=") && !trim(line).ends_with(']')) {
      settle();
      return false;
    } else {
      line = without_prefix(line);
    }
    append(line);
    if (++lines_ == kMostWrappedLines || has(line, "stream=")) settle();
    return true;
  }

  void finish() override {
    settle();
    if (!traced_ && set_up_.line > 0)
      harvest_.refuse(set_up_,
                      "a matmul is set up, but the log ends or lacks its Trace record; "
                      "CUBLASLT_LOG_LEVEL=2 writes those");
  }

 private:
  // Without addresses, which would make every record differ, and without a forum's emphasis.
  void append(std::string_view line) {
    record_ += ' ';
    for (line = trim(line); !line.empty();) {
      std::size_t end = line.find("=0");
      end = end == std::string_view::npos ? line.size() : end + 2;
      record_ += line.substr(0, end);
      line.remove_prefix(end);
      if (line.starts_with('x') || line.starts_with('X'))
        while (!line.empty() && std::isalnum(static_cast<unsigned char>(line.front())) != 0)
          line.remove_prefix(1);
    }
    if (has(record_, "*")) std::erase(record_, '*');
  }

  void settle() {
    if (std::exchange(lines_, 0) == 0) return;
    traced_ = true;
    harvest_.take(record_, place_, Use::executed,
                  [&](Reading& reading) { read_matmul(record_, reading); });
    record_.clear();
  }

  std::string record_;
  Place place_;
  Place set_up_;
  int lines_ = 0;
  bool traced_ = false;
};

}  // namespace

std::unique_ptr<Reader> cublaslt_reader(Harvest& harvest) {
  return std::make_unique<CublasLtReader>(harvest);
}

}  // namespace dnnbench
