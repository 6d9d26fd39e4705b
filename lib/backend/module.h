#pragma once

#include <string>

namespace dnnbench {

// Loads a built-in backend's module for as long as the process lives. A library that the system's
// loader does not find is sought in CUDA's, conda's and pip's directories. Throws Error.
void* open_module(const std::string& backend);

}  // namespace dnnbench
