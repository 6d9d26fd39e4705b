#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "report/record.h"

namespace dnnbench {

using Json = nlohmann::ordered_json;

Json tensor_json(const TensorSpec& spec);

// One line; bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);

std::string report_json(const Report& report);

// Also takes a journal, as an incomplete report. Throws InputError with the file and the cause.
Report read_report(const std::filesystem::path& path);

}  // namespace dnnbench
