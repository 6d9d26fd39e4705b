#include "backend/replay.h"

#include <gmock/gmock.h>

namespace dnnbench {
namespace {

// Like a stream under capture, it runs nothing that is queued while it records.
class RecordingDevice final : public Device {
 public:
  void queue(void* address) { (recording_ ? record_ : ran).push_back(address); }

  std::function<void()> capture(const std::function<void()>& launch) override {
    recording_ = true;
    launch();
    recording_ = false;
    return [this, record = std::exchange(record_, {})] {
      ran.insert(ran.end(), record.begin(), record.end());
    };
  }

  DeviceInfo info() override { return {}; }
  DeviceTraits traits() const override { return {}; }
  Memory allocate(std::int64_t) override { return {}; }
  void upload(Region, const void*) override {}
  void download(void*, Region) override {}
  void synchronize() override {}
  std::vector<double> time(const std::function<void()>&, int, Cache) override { return {}; }

  std::vector<void*> ran;

 private:
  bool recording_ = false;
  std::vector<void*> record_;
};

TEST(Replay, LaunchesReplayTheRecordOfTheLatestAddresses) {
  struct Queuing final : Runner {
    Queuing(RecordingDevice& owner, int& count) : device(owner), calls(count) {}
    std::int64_t workspace_bytes() const override { return 0; }
    void launch(const Bindings& bindings) override {
      ++calls;
      device.queue(bindings.workspace);
    }
    RecordingDevice& device;
    int& calls;
  };
  RecordingDevice device;
  int calls = 0;
  const auto runner = replaying(std::make_unique<Queuing>(device, calls), device);
  for (void* address : {static_cast<void*>(&calls), static_cast<void*>(&device)}) {
    runner->prepare({{}, address});
    device.ran.clear();
    calls = 0;
    runner->launch({{}, address});
    runner->launch({{}, address});
    EXPECT_THAT(device.ran, testing::ElementsAre(address, address));
    EXPECT_EQ(calls, 0);
  }
}

}  // namespace
}  // namespace dnnbench
