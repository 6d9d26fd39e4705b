#pragma once

#include <filesystem>
#include <vector>

#include "core/reorder.h"

namespace dnnbench {

// Reads any float, integer or boolean array that NumPy writes, in either order and either
// byte order, as row-major values. Throws InputError, naming the file, if it is missing,
// damaged or not of this shape.
std::vector<double> read_npy(const std::filesystem::path& path, const Dims& shape);

// Writes a row-major array of f32 or f64.
void write_npy(const std::filesystem::path& path, const void* data, DataType type,
               const Dims& shape);

}  // namespace dnnbench
