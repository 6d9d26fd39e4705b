#include "backend/replay.h"

namespace dnnbench {
namespace {

class ReplayingRunner final : public ForwardingRunner {
 public:
  ReplayingRunner(std::unique_ptr<Runner> runner, Device& device)
      : ForwardingRunner(std::move(runner)), device_(device) {}

  void launch(const Bindings&) override { replay_(); }

  void prepare(const Bindings& bindings) override {
    ForwardingRunner::prepare(bindings);
    // A first launch may load code and allocate, which cannot be recorded.
    ForwardingRunner::launch(bindings);
    device_.synchronize();
    replay_ = device_.capture([&] { ForwardingRunner::launch(bindings); });
  }

 private:
  Device& device_;
  std::function<void()> replay_;
};

}  // namespace

std::unique_ptr<Runner> replaying(std::unique_ptr<Runner> runner, Device& device) {
  return std::make_unique<ReplayingRunner>(std::move(runner), device);
}

}  // namespace dnnbench
