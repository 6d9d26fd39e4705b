#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace dnnbench {

// Sorted storage offsets of about `count` output elements, where kernels break at scale: the
// first and last, corners and borders, both sides of 2^16, 2^31 and 2^32 along each axis and
// in each tensor's elements and bytes, and one from each stretch of the rest.
std::vector<std::int64_t> stratified_sample(const std::vector<TensorSpec>& tensors,
                                            std::size_t output, std::int64_t count,
                                            std::uint64_t seed);

}  // namespace dnnbench
