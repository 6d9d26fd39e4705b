#pragma once

#include "ops/matmul.h"
#include "ref/reference.h"

namespace dnnbench {

double plain_element(const Matmul& matmul, const Inputs& inputs, const Dims& coordinate);

void fast_output(const Matmul& matmul, const Inputs& inputs, DataType type, void* output,
                 const Layout& layout);

}  // namespace dnnbench
