#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "report/record.h"

namespace dnnbench {

using Json = nlohmann::ordered_json;

// Reports and the messages between supervisor and worker share these forms.
void to_json(Json& json, const AlgorithmResult& algorithm);
void from_json(const Json& json, AlgorithmResult& algorithm);
void to_json(Json& json, const SearchRecord& search);
void from_json(const Json& json, SearchRecord& search);
void to_json(Json& json, const Environment& environment);
void from_json(const Json& json, Environment& environment);
void to_json(Json& json, const Settings& settings);
void from_json(const Json& json, Settings& settings);

Json tensor_json(const TensorSpec& spec);

// One line; bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);

std::string report_json(const Report& report);

}  // namespace dnnbench
