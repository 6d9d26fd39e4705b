#pragma once

#include <filesystem>

#include "check/probe.h"

namespace dnnbench {

// The probe named "user": NAME.npy for each input, rounded to the problem's type. Throws
// InputError for a file that is missing or misshapen, or holds a value that is not finite.
// Inputs that the problem fixes need no file, unless `dumped` says that a probe may have its own.
Probe read_user_probe(const Operator& op, const std::filesystem::path& directory,
                      bool dumped = false);

}  // namespace dnnbench
