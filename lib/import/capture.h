// Runs a program with its libraries' logs switched on, and reads them as they come.
#pragma once

#include "import/harvest.h"

namespace dnnbench {

// The program's own output goes to standard error. Returns how it failed, or nothing. Throws
// InputError if it cannot be started.
std::string capture(const Strings& command, Harvest& harvest);

}  // namespace dnnbench
