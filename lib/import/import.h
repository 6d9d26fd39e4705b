// Finds the problems in a file, whatever its format; docs/import.md lists those.
#pragma once

#include <istream>

#include "import/harvest.h"

namespace dnnbench {

// All of these throw InputError for a file that cannot be read or passes a limit.

// A suite of ours is taken like any other format. A file without a record is refused.
void import_file(const std::string& name, Harvest& harvest);
void import_stream(std::istream& input, const std::string& label, Harvest& harvest);

// For --suite: a built-in suite's name, a file, or "-" for standard input. A suite of ours keeps
// its lines as they are, so that an error in one stops the run.
Suite load_suite(const std::string& name);
Suite read_suite(std::istream& input, const std::string& label);

}  // namespace dnnbench
