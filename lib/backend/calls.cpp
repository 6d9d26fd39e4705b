#include "backend/calls.h"

#include <algorithm>

namespace dnnbench {
namespace {

class CallingRunner final : public Runner {
 public:
  explicit CallingRunner(Calls calls) : calls_(std::move(calls)) {}

  std::int64_t workspace_bytes() const override { return calls_.workspace_bytes; }
  void prepare(const Bindings& bindings) override { call_if_set(calls_.prepare, bindings); }
  void reset(const Bindings& bindings) override { call_if_set(calls_.reset, bindings); }
  void launch(const Bindings& bindings) override { calls_.launch(bindings); }
  void collect(const Bindings& bindings) override { call_if_set(calls_.collect, bindings); }

 private:
  Calls calls_;
};

class OwningRunner final : public ForwardingRunner {
 public:
  OwningRunner(std::unique_ptr<Runner> runner, Device& device, Dims bytes,
               std::unique_ptr<Runner> prelude)
      : ForwardingRunner(std::move(runner)),
        device_(device),
        bytes_(std::move(bytes)),
        prelude_(std::move(prelude)) {}

  void prepare(const Bindings& given) override {
    while (owned_.size() < bytes_.size()) owned_.push_back(zeros(bytes_[owned_.size()]));
    Bindings bindings = given;
    for (const Memory& tensor : owned_) bindings.tensors.push_back(tensor.get());
    if (prelude_) run_prelude(bindings);
    ForwardingRunner::prepare(bindings);
  }

 private:
  Memory zeros(std::int64_t bytes) const {
    // A whole number of lines, so that it is aligned where allocations end at a fence.
    bytes = round_up(std::max<std::int64_t>(bytes, 1), device_.traits().alignment);
    Memory memory = device_.allocate(bytes);
    device_.paint({memory.get(), bytes}, 0);
    return memory;
  }

  void run_prelude(Bindings bindings) const {
    const Memory workspace = zeros(prelude_->workspace_bytes());
    bindings.workspace = workspace.get();
    prelude_->prepare(bindings);
    prelude_->reset(bindings);
    prelude_->launch(bindings);
    device_.synchronize();
  }

  Device& device_;
  Dims bytes_;
  std::unique_ptr<Runner> prelude_;
  std::vector<Memory> owned_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(Calls calls) {
  return std::make_unique<CallingRunner>(std::move(calls));
}

std::unique_ptr<Runner> with_own_tensors(std::unique_ptr<Runner> runner, Device* device, Dims bytes,
                                         std::unique_ptr<Runner> prelude) {
  if (bytes.empty() || device == nullptr) return runner;
  return std::make_unique<OwningRunner>(std::move(runner), *device, std::move(bytes),
                                        std::move(prelude));
}

}  // namespace dnnbench
