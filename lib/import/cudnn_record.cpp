#include "import/cudnn_record.h"

#include <algorithm>

#include "import/readers.h"

namespace dnnbench {
namespace {

constexpr std::size_t kLongestRecord = 4 << 20;
constexpr std::size_t kDeepestField = 32;

// `body` has a line per field, from its indentation on.
CudnnField parse_fields(std::string_view body) {
  CudnnField root{std::string(until(body, " "))};
  std::vector<std::pair<std::size_t, CudnnField*>> open{{0, &root}};
  for (body = after(body, "\n"); !body.empty(); body = after(body, "\n")) {
    const std::string_view line = body.substr(0, body.find('\n'));
    const std::size_t depth = line.find_first_not_of(" \t") + 1;
    while (open.size() > 1 && open.back().first >= depth) open.pop_back();
    if (open.size() > kDeepestField) throw InputError("its fields nest past {}", kDeepestField);
    open.emplace_back(depth, &open.back().second->children.emplace_back(
                                 CudnnField{std::string(trim(until(line, ":"))),
                                            std::string(until(after(line, "type="), ";:")),
                                            std::string(until(after(line, " val="), ";"))}));
  }
  return root;
}

void read_graph_within(const CudnnField& field, const CudnnField* parent, Reading& reading) {
  if (has(field.type, "_OPERATIONGRAPH_") && field.find({"operation"}) != nullptr)
    return read_graph(field, parent->find({"engine_id"}) != nullptr ? parent : nullptr, reading);
  for (const CudnnField& child : field.children) read_graph_within(child, &field, reading);
}

class CudnnReader : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    if (const std::size_t colon = line.find(": type="); colon != std::string_view::npos) {
      if (open_ && wanted_) keep_field(line, colon);
      return open_;
    }
    if (const std::string_view header = after(line, "CuDNN (v"); has(header, " function ")) {
      finish();
      begin(header, place, !has(line, "W! CuDNN") && !has(line, "E! CuDNN"));
      return true;
    }
    if (open_ && has(line, "Time: ")) end(true);
    if (open_ && is_graph_) wrapped_ |= has(line, "type=") || has(line, "val=");
    return false;
  }

  void finish() override { end(false); }

 private:
  void begin(std::string_view header, const Place& place, bool is_call) {
    const std::string_view function = until(after(header, " function "), "( ");
    place_ = place;
    open_ = true;
    executes_graph_ = function == "cudnnBackendExecute";
    // Graphs that are being set up are printed whole many times; these two are enough.
    is_graph_ = executes_graph_ ||
                is_among(function, {"cudnnBackendFinalize", "cudnnBackendDestroyDescriptor"});
    wanted_ = is_call && (is_graph_ || is_legacy_work(function));
    body_.assign(function).append(" ").append(until(header, " )")) += '\n';
    fields_ = 0;
    wrapped_ = false;
    unended_ = false;
  }

  void keep_field(std::string_view line, std::size_t colon) {
    std::size_t begin = colon - last_identifier(line.substr(0, colon)).size();
    const std::string_view name = line.substr(begin, colon - begin);
    while (begin > 0 && (line[begin - 1] == ' ' || line[begin - 1] == '\t')) --begin;
    // A second record of a call holds only its status.
    if (fields_++ == 0 && name == "status") wanted_ = false;
    const char last = trim(line).back();
    wrapped_ |= std::exchange(unended_, last != ';' && last != ':');
    // Addresses would make every record differ.
    if (!unended_ && !has(line, "; streamId=") && body_.size() < kLongestRecord)
      body_.append(line.substr(begin)) += '\n';
  }

  void end(bool whole) {
    if (!std::exchange(open_, false) || !wanted_ || (whole && fields_ == 0)) return;
    if (is_graph_ && !executes_graph_ && !has(body_, " operation: ")) return;
    if (body_.size() >= kLongestRecord) return harvest_.refuse(place_, "the record is over 4 MiB");
    if (is_graph_ && wrapped_) return harvest_.refuse(place_, "the lines of its graph are wrapped");
    // Any operation may have been lost, or the note that allows TF32.
    if (is_graph_ && !whole && !has(body_, " behaviorNotes: "))
      return harvest_.refuse(place_, "the record is cut short within its graph");
    const bool executes = is_graph_ ? executes_graph_ : !body_.starts_with("cudnnFind");
    harvest_.take(body_, place_, executes ? Use::executed : Use::mentioned, [&](Reading& reading) {
      const CudnnField call = parse_fields(body_);
      if (!is_graph_)
        return read_legacy_call(call, size_in(until(after(body_, " "), "\n")), reading);
      for (const CudnnField& field : call.children) read_graph_within(field, &call, reading);
      if (reading.problems.empty())
        throw InputError("the executed plan does not show its graph; cuDNN 9 logs it");
    });
  }

  Place place_;
  std::string body_;
  std::int64_t fields_ = 0;
  bool open_ = false;
  bool wanted_ = false;
  bool is_graph_ = false;
  bool executes_graph_ = false;
  bool unended_ = false;  // The last field lacks its end.
  bool wrapped_ = false;
};

}  // namespace

std::unique_ptr<Reader> cudnn_reader(Harvest& harvest) {
  return std::make_unique<CudnnReader>(harvest);
}

const CudnnField* CudnnField::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view wanted : names) {
    const auto found = std::ranges::find(children, wanted, &CudnnField::name);
    if (found != children.end() && found->value != "NULL_PTR") return &*found;
  }
  return nullptr;
}

const CudnnField& CudnnField::any(std::initializer_list<std::string_view> names) const {
  const CudnnField* const found = find(names);
  if (found == nullptr) cut_short(fmt::format("{} in {}", *names.begin(), quote(name)));
  return *found;
}

std::string_view CudnnField::word() const {
  return until(std::string_view(value).substr(value.starts_with("CUDNN_") ? 6 : 0), " ");
}

Dims CudnnField::sizes() const { return sizes_in(until(after(value, "["), "]"), ','); }

std::string CudnnField::data_type() const {
  return translated(word(), "type",
                    {{"DATA_FLOAT", "f32"},
                     {"DATA_DOUBLE", "f64"},
                     {"DATA_HALF", "f16"},
                     {"DATA_BFLOAT16", "bf16"},
                     {"DATA_INT8", "i8"},
                     {"DATA_INT32", "i32"},
                     {"DATA_FP8_E4M3", "f8e4m3"},
                     {"DATA_FP8_E5M2", "f8e5m2"},
                     {"DATA_FAST_FLOAT_FOR_FP8", "fast"}});
}

Operand CudnnField::operand() const {
  const std::string element = any({"dataType", "type"}).data_type();
  const Dims dims = (*this)["dimA"].sizes();
  if (const CudnnField* lanes = find({"vectorCount", "vect"});
      lanes != nullptr && lanes->size() > 1)
    inexpressible("a logged tensor of vectors");
  if (const CudnnField* ragged = find({"isRagged"}); ragged != nullptr && ragged->value == "true")
    inexpressible("a tensor with ragged offsets");
  if (has(type, "Filter"))
    return Operand::dense(
        element, dims,
        translated((*this)["format"].word(), "format",
                   {{"TENSOR_NCHW", "first"}, {"TENSOR_NHWC", "last"}}) == "last");
  return {element, dims, strides_in(until(after((*this)["strideA"].value, "["), "]"), ',')};
}

}  // namespace dnnbench
