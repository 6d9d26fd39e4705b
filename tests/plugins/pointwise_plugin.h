// What the test plugins share: they run `cCwWk1s1` in f32, a weighted sum of C rows.
#pragma once

#include <dnnbench/plugin.h>

#include <string>

struct PointwiseRunner {
  std::string name;
  std::int64_t channels;
  std::int64_t width;
};

inline dnnbench_status create_pointwise(const dnnbench_problem* problem, const char* name,
                                        void** runner, std::int64_t* workspace_bytes) {
  *runner = new PointwiseRunner{name, problem->tensors[0].shape[1], problem->tensors[0].shape[2]};
  *workspace_bytes = std::string(name) == "fast" ? 4096 : 0;
  return DNNBENCH_OK;
}

inline void destroy_pointwise(void* runner) { delete static_cast<PointwiseRunner*>(runner); }
