// Checks code that dnnbench cannot call, through files. docs/exchange.md has the format.
#pragma once

#include <filesystem>

#include "check/verdict.h"
#include "ops/operator.h"
#include "report/settings.h"

namespace dnnbench {

// Writes the inputs and the expected output of each probe into a new or empty directory.
void write_dump(const std::filesystem::path& directory, const OperatorPtr& op,
                const Strings& arithmetic, const Settings& settings);

// Judges the outputs that outside code has put into a dump.
Verdict verify_dump(const std::filesystem::path& directory);

}  // namespace dnnbench
