#pragma once

#include <type_traits>

namespace dnnbench {

template <int Bytes>
using VectorBytes = std::integral_constant<int, Bytes>;

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma"), gnu::flatten]] void run_avx512(
    const Body& body) {
  body(VectorBytes<64>{});
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Body& body) {
  body(VectorBytes<32>{});
}
#endif

// Compiles `body` once per vector width and runs the widest that this CPU has, since a
// build is copied between hosts. `body` receives the width as a VectorBytes.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return run_avx512(body);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_avx2(body);
#endif
  body(VectorBytes<16>{});
}

}  // namespace dnnbench
