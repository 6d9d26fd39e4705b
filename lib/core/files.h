#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dnnbench {

// Throws InputError with the path and the cause.
std::string read_file(const std::filesystem::path& path);

// Renaming over such a path would replace the node itself, or detach a shell's redirection.
bool is_stream(const std::filesystem::path& path);

// Throws InputError unless replace_file() can be expected to succeed. Changes nothing.
void require_writable(const std::filesystem::path& path);

// Readers see the old contents or the new, never a part. Pipes and devices are written to.
void replace_file(const std::filesystem::path& path, std::string_view contents);

// The directory that holds bin/, lib/, libexec/ and share/.
std::filesystem::path install_root();
std::filesystem::path data_directory();

}  // namespace dnnbench
