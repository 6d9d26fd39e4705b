#pragma once

#include "ops/conv.h"
#include "ref/reference.h"

namespace dnnbench {

double plain_element(const Conv& conv, const Inputs& inputs, const Dims& coordinate);

void fast_output(const Conv& conv, const Inputs& inputs, DataType type, void* output,
                 const Layout& layout);

}  // namespace dnnbench
