#include "report/codec.h"

#include <nlohmann/json.hpp>

#include "report/json.h"

namespace dnnbench {

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_json_string(std::string& text, std::string_view value) {
  const auto is_plain = [](unsigned char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  std::ranges::all_of(value, is_plain) ? text.append(1, '"').append(value).append(1, '"')
                                       : text.append(to_text(value));
}

simdjson::dom::element parse_json(simdjson::dom::parser& parser, const std::string& text) {
  simdjson::dom::element json;
  if (const simdjson::error_code code = parser.parse(text).get(json))
    throw InputError("it is not valid JSON ({})", simdjson::error_message(code));
  return json;
}

}  // namespace dnnbench
