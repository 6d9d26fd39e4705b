#include "backend/plugin_backend.h"
#include "core/heartbeat.h"

namespace dnnbench {
namespace {

class PluginDevice final : public Device {
 public:
  PluginDevice(const dnnbench_plugin& plugin, const dnnbench_device& device,
               const char* pci_address)
      : plugin_(plugin),
        device_(device),
        info_{.name = device.name,
              .driver = device.driver != nullptr ? device.driver : "",
              .memory_bytes = device.free_bytes,
              .pci_address = pci_address != nullptr ? pci_address : ""} {}

  DeviceInfo info() override { return info_; }
  DeviceTraits traits() const override {
    return {.alignment = 256, .guard_bytes = 1 << 16, .fenced = false};
  }

  Memory allocate(std::int64_t bytes) override {
    void* address = nullptr;
    check(plugin_, device_.allocate(bytes, &address));
    return {static_cast<std::byte*>(address), device_.release};
  }

  void upload(Region target, const void* source) override {
    check(plugin_, device_.upload(target.data, source, target.bytes));
  }
  void download(void* target, Region source) override {
    check(plugin_, device_.download(target, source.data, source.bytes));
  }
  void synchronize() override { check(plugin_, device_.synchronize()); }

  std::vector<double> time(const std::function<void()>& launch, int samples, Cache cache) override {
    if (cache == Cache::cold && device_.flush_caches == nullptr) {
      throw Unsupported("the plugin's device has no flush_caches(), which --cache cold needs");
    }
    std::vector<double> durations(static_cast<std::size_t>(samples));
    for (double& duration : durations) {
      if (cache == Cache::cold) check(plugin_, device_.flush_caches());
      synchronize();
      if (device_.start_timer != nullptr) {
        check(plugin_, device_.start_timer());
        launch();
        check(plugin_, device_.stop_timer(&duration));
      } else {
        const std::int64_t start = monotonic_ns();
        launch();
        synchronize();
        duration = static_cast<double>(monotonic_ns() - start) / 1000;
      }
      if (!(duration > 0 && duration < 1e15))
        throw Error("the plugin's timer gave {} us", duration);
    }
    return durations;
  }

 private:
  const dnnbench_plugin& plugin_;
  dnnbench_device device_;
  DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Device> make_plugin_device(const dnnbench_plugin& plugin,
                                           const dnnbench_device& device, const char* pci_address) {
  if (device.name == nullptr || device.allocate == nullptr || device.release == nullptr ||
      device.upload == nullptr || device.download == nullptr || device.synchronize == nullptr ||
      (device.start_timer == nullptr) != (device.stop_timer == nullptr)) {
    throw InputError("the device of the plugin {} lacks its name or a required function",
                     quote(plugin.name));
  }
  return std::make_unique<PluginDevice>(plugin, device, pci_address);
}

}  // namespace dnnbench
