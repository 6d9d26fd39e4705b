// Lets loops over these functions vectorise, through glibc's libmvec. Its header declares them
// only under -ffast-math. They are right to 4 ulp.
#pragma once

#include <cmath>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GLIBC_PREREQ(2, 35)
#define DNNBENCH_VECTOR_FUNCTION(name)                                  \
  extern "C" [[gnu::simd("notinbranch")]] double name(double) noexcept; \
  extern "C" [[gnu::simd("notinbranch")]] float name##f(float) noexcept;
DNNBENCH_VECTOR_FUNCTION(exp)
DNNBENCH_VECTOR_FUNCTION(expm1)
DNNBENCH_VECTOR_FUNCTION(log)
DNNBENCH_VECTOR_FUNCTION(tanh)
DNNBENCH_VECTOR_FUNCTION(erfc)
#endif
#endif
