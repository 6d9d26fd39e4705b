// JSON for any structure that has a fields(io, value), which lists its members once for both ways.
#pragma once

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/text.h"

namespace dnnbench {

// For a fields() that serves a structure whether it is const or not.
template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

class JsonReader;

template <class T>
concept Structure = requires(JsonReader& io, T& value) { fields(io, value); };
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept Dictionary = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

// Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& text, std::string_view value);

template <class T>
void append_json(std::string& text, const T& value);

// Appends one object, which ends with this writer.
class JsonWriter {
 public:
  static constexpr bool kReads = false;

  explicit JsonWriter(std::string& text) : text_(text) { text_ += '{'; }
  ~JsonWriter() { text_ += '}'; }
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;

  // The caller appends the value.
  std::string& key(std::string_view name) {
    if (text_.back() != '{') text_ += ',';
    append_json_string(text_, name);
    return text_ += ':';
  }
  template <class T>
  void field(std::string_view name, const T& value) {
    append_json(key(name), value);
  }
  template <class T>
  void required(std::string_view name, const T& value) {
    field(name, value);
  }
  // Left out when empty.
  template <class T>
  void optional(std::string_view name, const T& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) field(name, *value);
    } else if (!value.empty()) {
      field(name, value);
    }
  }
  // Null when empty.
  void nullable(std::string_view name, const std::string& value) {
    value.empty() ? void(key(name) += "null") : field(name, value);
  }
  template <class Enum, class Names>
  void named(std::string_view name, const Enum& value, const Names& names) {
    field(name, std::string_view(names[static_cast<std::size_t>(value)]));
  }

 private:
  std::string& text_;
};

template <class T>
void append_json(std::string& text, const T& value) {
  if constexpr (Structure<T>) {
    JsonWriter writer(text);
    fields(writer, value);
  } else if constexpr (Dictionary<T>) {
    JsonWriter writer(text);
    for (const auto& [name, item] : value) writer.field(name, item);
  } else if constexpr (List<T>) {
    text += '[';
    for (const auto& item : value) append_json(text.back() == '[' ? text : text += ',', item);
    text += ']';
  } else if constexpr (std::is_arithmetic_v<T>) {
    // JSON has no numbers for NaN and infinity.
    const auto real = static_cast<double>(value);
    std::isfinite(real)
        ? void(fmt::format_to(std::back_inserter(text), "{}", value))
        : append_json_string(text, std::isnan(real) ? "nan" : fmt::format("{}", real));
  } else {
    append_json_string(text, value);
  }
}

template <class T>
std::string json_of(const T& value) {
  std::string text;
  append_json(text, value);
  return text;
}

template <class T>
void decode(simdjson::dom::element json, T& value);

// A missing or null field keeps its value, unless it is required. Throws InputError with the place.
class JsonReader {
 public:
  static constexpr bool kReads = true;

  explicit JsonReader(simdjson::dom::element json) {
    if (json.get(object_) != simdjson::SUCCESS) throw InputError(" is not an object");
  }

  bool has(std::string_view name) const {
    return !object_[name].is_null() && object_[name].error() == simdjson::SUCCESS;
  }

  template <class T>
  bool field(std::string_view name, T& value) {
    simdjson::dom::element json;
    if (object_[name].get(json) != simdjson::SUCCESS || json.is_null()) return false;
    try {
      decode(json, value);
    } catch (const InputError& error) {
      throw InputError(".{}{}", name, error.what());
    }
    return true;
  }
  template <class T>
  void required(std::string_view name, T& value) {
    if (!field(name, value)) throw InputError(".{} is missing", name);
  }
  template <class T>
  void optional(std::string_view name, T& value) {
    if constexpr (requires { value.has_value(); }) {
      if (has(name)) field(name, value.emplace(typename T::value_type{}));
    } else {
      field(name, value);
    }
  }
  void nullable(std::string_view name, std::string& value) { field(name, value); }
  template <class Enum, class Names>
  void named(std::string_view name, Enum& value, const Names& names) {
    std::string word;
    required(name, word);
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) throw InputError(".{} has the unknown value {}", name, quote(word));
    value = static_cast<Enum>(found - names.begin());
  }

 private:
  simdjson::dom::object object_;
};

template <class As>
As json_as(simdjson::dom::element json, std::string_view kind) {
  As value{};
  if (json.get(value) != simdjson::SUCCESS) throw InputError(" is not {}", kind);
  return value;
}

template <class T>
void decode(simdjson::dom::element json, T& value) {
  if constexpr (Structure<T>) {
    JsonReader reader(json);
    fields(reader, value);
  } else if constexpr (Dictionary<T>) {
    for (const auto [name, item] : json_as<simdjson::dom::object>(json, "an object"))
      decode(item, value[std::string(name)]);
  } else if constexpr (List<T>) {
    const auto items = json_as<simdjson::dom::array>(json, "a list");
    value.clear();
    value.reserve(items.size());
    try {
      for (const simdjson::dom::element item : items) decode(item, value.emplace_back());
    } catch (const InputError& error) {
      throw InputError("[{}]{}", value.size() - 1, error.what());
    }
  } else if constexpr (std::is_same_v<T, double>) {
    const std::string_view word = json.is_string() ? json_as<std::string_view>(json, "text") : "";
    value = word == "nan" || word == "inf" || word == "-inf" ? std::stod(std::string(word))
                                                             : json_as<double>(json, "a number");
  } else if constexpr (std::is_same_v<T, bool>) {
    value = json_as<bool>(json, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(json_as<std::int64_t>(json, "an integer"));
  } else {
    value = json_as<std::string_view>(json, "text");
  }
}

// Throws InputError unless the text is JSON. The result lives until the parser's next use.
simdjson::dom::element parse_json(simdjson::dom::parser& parser, const std::string& text);

template <class T>
T from_json_text(const std::string& text) {
  simdjson::dom::parser parser;
  T value{};
  decode(parse_json(parser, text), value);
  return value;
}

}  // namespace dnnbench
