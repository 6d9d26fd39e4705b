#include "ops/fields.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace dnnbench {
namespace {

const Strings& type_names() {
  static const Strings names{"f64", "f32", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2", "i8"};
  return names;
}

std::optional<std::string> canonical_type(std::string_view word) {
  static const std::vector<Strings> spellings{
      {"f64", "fp64", "float64", "double"},
      {"f32", "fp32", "float32", "float", "single"},
      {"tf32", "tfloat32"},
      {"f16", "fp16", "float16", "half"},
      {"bf16", "bfloat16", "bfp16", "bfloat"},
      {"i8", "int8", "s8"},
      {"i32", "int32", "s32"},
      {"f8e4m3", "e4m3", "fp8", "f8", "fp8e4m3", "f8-e4m3", "fp8-e4m3", "float8-e4m3",
       "float8-e4m3fn"},
      {"f8e5m2", "e5m2", "bf8", "fp8e5m2", "f8-e5m2", "fp8-e5m2", "float8-e5m2"},
  };
  for (const Strings& names : spellings) {
    if (std::ranges::count(names, hyphenated(word)) > 0) return names.front();
  }
  return std::nullopt;
}

DataType storage_type(std::string_view word) {
  const std::optional<std::string> type = canonical_type(word);
  if (!type) throw InputError("unknown type {}; {}", quote(word), suggest(word, type_names()));
  if (*type == "tf32") return DataType::f32;
  auto known = DataType::f64;
  while (name(known) != *type) known = static_cast<DataType>(static_cast<int>(known) + 1);
  return known;
}

DataType default_accumulator(DataType input) {
  return input == DataType::i8 ? DataType::i32 : widened(input);
}

std::vector<DataType> output_types(DataType input) {
  using enum DataType;
  if (input == i8) return {i8, i32, f32};
  if (is_fp8(input)) return {f8e4m3, f8e5m2, f16, bf16, f32};
  return size_of(input) == 2 ? std::vector{input, f32} : std::vector{input};
}

std::vector<DataType> accumulator_types(DataType input) {
  if (size_of(input) == 2) return {DataType::f32, input};
  return {default_accumulator(input)};
}

DataType one_of(const std::vector<DataType>& valid, const std::string& key, const std::string& word,
                DataType input) {
  const DataType chosen = storage_type(word);
  if (std::ranges::count(valid, chosen) > 0) return chosen;
  Strings names;
  for (const DataType type : valid) names.push_back(fmt::format("{}={}", key, name(type)));
  if (key == "acc" && is_fp8(input)) names.emplace_back("acc=fast");
  throw InputError("{}={} does not go with {} inputs; try {}", key, name(chosen), name(input),
                   join(names, " or "));
}

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

}  // namespace

Fields::Fields(std::string_view spec, Overrides overrides) : overrides_(std::move(overrides)) {
  const Strings pieces = split(spec, ',');
  parse_shape(lower_case(pieces.front()));
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::string_view piece = pieces[i];
    const std::size_t equals = piece.find('=');
    const std::string key = hyphenated(lower_case(trim(piece.substr(0, equals))));
    if (equals == std::string_view::npos) {
      if (std::ranges::find(words_, key) != words_.end()) {
        throw InputError("{} is given twice", quote(key));
      }
      if (!key.empty()) words_.push_back(key);
      continue;
    }
    const std::string_view text = trim(piece.substr(equals + 1));
    if (text.empty()) throw InputError("{} has no value", quote(piece));
    if (!values_.emplace(key, key == "name" ? std::string(text) : lower_case(text)).second) {
      throw InputError("{} is given twice", quote(key + "="));
    }
  }
}

void Fields::parse_shape(std::string_view shape) {
  constexpr std::string_view kForm = "a shape is letter-number pairs, such as n32c64h56w56";
  if (shape.empty()) throw InputError("the shape is missing; {}", kForm);
  for (std::string_view rest = shape; !rest.empty(); rest = trim(rest)) {
    std::size_t end = 1;
    while (end < rest.size() && is_digit(rest[end])) ++end;
    if (end == 1 || rest[0] < 'a' || rest[0] > 'z') {
      throw InputError("cannot read the shape from {} on; {}, and attributes follow after commas",
                       quote(rest), kForm);
    }
    if (!sizes_.emplace(rest[0], rest.substr(1, end - 1)).second) {
      throw InputError("'{}' is given twice in {}", rest[0], quote(shape));
    }
    rest.remove_prefix(end);
  }
}

std::optional<std::int64_t> Fields::size(char letter, std::int64_t least) {
  known_letters_.emplace_back(1, letter);
  const auto node = sizes_.extract(letter);
  if (!node) return std::nullopt;
  return parse_integer(node.mapped(), known_letters_.back(), least, kLargestExtent);
}

std::int64_t Fields::required_size(char letter, std::string_view meaning) {
  const std::optional<std::int64_t> given = size(letter);
  if (!given && missing_.empty())
    missing_ = fmt::format("{} ({}) is missing from the shape", letter, meaning);
  return given.value_or(1);
}

std::int64_t Fields::batch(char letter) {
  const std::int64_t own = size(letter).value_or(1);
  if (overrides_.batch.empty()) return own;
  return parse_integer(std::exchange(overrides_.batch, {}), "the batch size", 1, kLargestExtent);
}

std::optional<std::string> Fields::value(const std::string& key) {
  known_attributes_.push_back(key + "=");
  auto node = values_.extract(key);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

bool Fields::flag(const std::string& word) {
  known_attributes_.push_back(word);
  return std::erase(words_, word) > 0;
}

std::optional<std::string> Fields::take_word(std::string_view what,
                                             const std::function<bool(std::string_view)>& matches) {
  Strings found;
  std::ranges::copy_if(words_, std::back_inserter(found), matches);
  if (found.size() > 1) {
    throw InputError("{} and {} both give the {}", quote(found[0]), quote(found[1]), what);
  }
  std::erase_if(words_, matches);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Precision Fields::input_precision(std::int64_t least_bytes) {
  known_attributes_.insert(known_attributes_.end(), type_names().begin(), type_names().end());
  const auto own =
      take_word("type", [](std::string_view word) { return canonical_type(word).has_value(); });
  const std::string type = overrides_.dtype.empty() ? own.value_or("f32") : overrides_.dtype;
  const DataType input = storage_type(type);
  if (input == DataType::i32)
    throw Inapplicable("i32 is a type for out= and acc= only; try i8,out=i32");
  if (size_of(input) < least_bytes)
    throw Inapplicable("this family has no 8-bit types; valid are f64, f32, tf32, f16, bf16");
  return {input, input, default_accumulator(input), canonical_type(type) == "tf32"};
}

Precision Fields::float_precision() { return input_precision(2); }

Precision Fields::precision() {
  Precision result = input_precision(1);
  if (const auto out = value("out"))
    result.output = one_of(output_types(result.input), "out", *out, result.input);
  accumulator(result);
  return result;
}

void Fields::accumulator(Precision& result) {
  const auto acc = value("acc");
  result.fast = acc == "fast";
  if (result.fast && !is_fp8(result.input))
    throw InputError("acc=fast needs f8e4m3 or f8e5m2 inputs");
  if (acc && !result.fast)
    result.accumulator = one_of(accumulator_types(result.input), "acc", *acc, result.input);
}

Precision Fields::conversion_precision() {
  Precision result = input_precision(1);
  if (const auto out = value("out")) result.output = storage_type(*out);
  result.accumulator = widened(result.input);
  return result;
}

double Fields::real(const std::string& key, double otherwise, double least, double most) {
  const std::optional<std::string> text = value(key);
  const double given = text ? parse_real(*text, key) : otherwise;
  if (given < least || given > most)
    throw InputError("{}={} must be from {} to {}", key, given, least, most);
  return given;
}

std::int64_t Fields::integer(const std::string& key, std::int64_t otherwise, std::int64_t least,
                             std::int64_t most) {
  const std::optional<std::string> text = value(key);
  return text ? parse_integer(*text, key, least, most) : otherwise;
}

std::size_t Fields::pass(const Strings& passes) {
  known_attributes_.insert(known_attributes_.end(), passes.begin(), passes.end());
  const auto position = [&](std::string_view word) {
    std::string meant = canonical_pass(word);
    if (meant == "fwd" && std::ranges::count(passes, "infer") > 0) meant = "infer";
    return static_cast<std::size_t>(std::ranges::find(passes, meant) - passes.begin());
  };
  const auto own =
      take_word("pass", [&](std::string_view word) { return position(word) < passes.size(); });
  const std::string word = overrides_.pass.empty() ? own.value_or(passes.front()) : overrides_.pass;
  if (position(word) == passes.size()) {
    throw Inapplicable("unknown pass {}; {}", quote(word), suggest(word, passes));
  }
  return position(word);
}

std::string Fields::layout(const std::function<bool(std::string_view)>& is_layout,
                           const Strings& usual) {
  known_attributes_.insert(known_attributes_.end(), usual.begin(), usual.end());
  const auto own = take_word("layout", is_layout);
  return overrides_.layout.empty() ? own.value_or(usual.front())
                                   : std::exchange(overrides_.layout, {});
}

void Fields::finish() const {
  if (!overrides_.layout.empty()) throw Inapplicable("this family has no layouts");
  if (!overrides_.batch.empty()) throw Inapplicable("--batch leaves this family alone");
  if (!sizes_.empty()) {
    const auto& [letter, digits] = *sizes_.begin();
    throw InputError("unknown shape letter in {}; valid are {}", quote(letter + digits),
                     join(known_letters_, " "));
  }
  if (!missing_.empty()) throw InputError("{}", missing_);
  if (words_.empty() && values_.empty()) return;
  const std::string unknown = words_.empty() ? values_.begin()->first + "=" : words_.front();
  throw InputError("unknown attribute {}; {}", quote(unknown), suggest(unknown, known_attributes_));
}

std::string hyphenated(std::string_view word) {
  std::string spelled(word);
  std::ranges::replace(spelled, '_', '-');
  return spelled;
}

std::string canonical_pass(std::string_view word) {
  static const std::map<std::string, std::string> aliases{{"forward", "fwd"},
                                                          {"fprop", "fwd"},
                                                          {"dgrad", "bwd-data"},
                                                          {"backward-data", "bwd-data"},
                                                          {"wgrad", "bwd-filter"},
                                                          {"backward-filter", "bwd-filter"},
                                                          {"bwd-weights", "bwd-filter"},
                                                          {"backward", "bwd"},
                                                          {"inference", "infer"},
                                                          {"training", "train"}};
  const std::string spelled = hyphenated(word);
  const auto alias = aliases.find(spelled);
  return alias == aliases.end() ? spelled : alias->second;
}

std::string to_string(const Precision& precision) {
  std::string text(precision.tf32 ? "tf32" : name(precision.input));
  if (precision.output != precision.input) text += fmt::format(",out={}", name(precision.output));
  if (precision.accumulator != default_accumulator(precision.input)) {
    text += fmt::format(",acc={}", name(precision.accumulator));
  }
  return precision.fast ? text + ",acc=fast" : text;
}

}  // namespace dnnbench
