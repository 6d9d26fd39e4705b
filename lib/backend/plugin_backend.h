#pragma once

#include <dnnbench/plugin.h>

#include "backend/backend.h"

namespace dnnbench {

std::unique_ptr<Backend> load_plugin(const std::string& path, const BackendOptions& options);
int count_plugin_devices(const std::string& path);

std::unique_ptr<Device> make_plugin_device(const dnnbench_plugin& plugin,
                                           const dnnbench_device& device, const char* pci_address);

// Throws the error that corresponds to any status but success.
void check(const dnnbench_plugin& plugin, dnnbench_status status);

}  // namespace dnnbench
