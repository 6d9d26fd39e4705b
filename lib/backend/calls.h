// Runners that are put together from parts.
#pragma once

#include "backend/candidate.h"

namespace dnnbench {

// A runner's methods as functions. All but `launch` are optional.
struct Calls {
  using Call = std::function<void(const Bindings&)>;

  Call launch;
  std::int64_t workspace_bytes = 0;
  Call prepare;
  Call reset;
  Call collect;
};

inline void call_if_set(const Calls::Call& call, const Bindings& bindings) {
  if (call) call(bindings);
}

std::unique_ptr<Runner> make_runner(Calls calls);

// Gives a runner zeroed tensors of its own, at the positions after the operator's. If there is a
// `prelude`, such as the forward pass before a backward one, it runs on them untimed. Without a
// device, the runner can only be listed.
std::unique_ptr<Runner> with_own_tensors(std::unique_ptr<Runner> runner, Device* device, Dims bytes,
                                         std::unique_ptr<Runner> prelude = nullptr);

}  // namespace dnnbench
