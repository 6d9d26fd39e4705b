// What can be known of backends without loading a library.
#pragma once

#include <filesystem>
#include <string>

#include "core/text.h"

namespace dnnbench {

bool is_plugin_path(const std::string& backend);
bool runs_on_gpus(const std::string& backend);

// Throws InputError for an unknown name.
std::filesystem::path module_path(const std::string& backend);

// How to get a built-in backend that this build lacks; empty if it is there.
std::string how_to_get(const std::string& backend);

// The GPU pair if the host has an NVIDIA GPU, usable or not, and otherwise the CPU pair.
Strings default_backends();

// The device properties of a built-in target such as h100, or of a JSON file.
std::string load_target(const std::string& name);

}  // namespace dnnbench
