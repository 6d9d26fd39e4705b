#include "backend/replay.h"

namespace dnnbench {
namespace {

class ReplayingRunner final : public Runner {
 public:
  ReplayingRunner(std::unique_ptr<Runner> runner, Device& device)
      : runner_(std::move(runner)), device_(device) {}

  std::int64_t workspace_bytes() const override { return runner_->workspace_bytes(); }
  void reset(const Bindings& bindings) override { runner_->reset(bindings); }
  void launch(const Bindings&) override { replay_(); }
  std::string serialize() const override { return runner_->serialize(); }

  void prepare(const Bindings& bindings) override {
    runner_->prepare(bindings);
    // A first launch may load code and allocate, which cannot be recorded.
    if (!replay_) runner_->launch(bindings);
    device_.synchronize();
    replay_ = device_.capture([&] { runner_->launch(bindings); });
  }

 private:
  std::unique_ptr<Runner> runner_;
  Device& device_;
  std::function<void()> replay_;
};

}  // namespace

std::unique_ptr<Runner> replaying(std::unique_ptr<Runner> runner, Device& device) {
  return std::make_unique<ReplayingRunner>(std::move(runner), device);
}

}  // namespace dnnbench
