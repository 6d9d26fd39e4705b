// A host of simulated accelerators, and the NVML that watches them. FLEET has a letter for each:
//   . healthy            f flips a bit in one launch of 10,000   s is 12% slow
//   w is wrong           b rounds its own way                    x cannot be opened
//   h is too hot         e collects uncorrected ECC errors       d dies under load
//   o runs out of memory under load                              i stalls now and then
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "simulated_device.h"

namespace {

std::string fleet() {
  const char* const letters = std::getenv("FLEET");
  return letters != nullptr ? letters : ".";
}

char trait = '.';
std::array<char, 32> address;
std::int64_t launches = 0;

dnnbench_status open_device(std::int32_t index, const dnnbench_device** device) {
  trait = fleet().at(static_cast<std::size_t>(index));
  (void)std::snprintf(address.data(), address.size(), "00000000:%02x:00.0", index);
  *device = &kDevice;
  return trait == 'x' ? DNNBENCH_FAILED : DNNBENCH_OK;
}

dnnbench_status offer(const dnnbench_problem* problem, void* list,
                      void (*add)(void*, const dnnbench_algorithm*)) {
  std::string form = problem->spec;
  std::erase_if(form, [](char letter) { return letter >= '0' && letter <= '9'; });
  const bool is_pointwise =
      form == "ncwks,f,ncw,fwd" && problem->tensors[0].type == DNNBENCH_F32 &&
      problem->tensors[2].shape[0] * problem->tensors[2].shape[1] * problem->tensors[1].shape[2] ==
          1;
  const dnnbench_algorithm plain{.name = "plain", .flags = DNNBENCH_DETERMINISTIC};
  if (std::string(problem->family) == "conv" && is_pointwise) add(list, &plain);
  return DNNBENCH_OK;
}

dnnbench_status launch(void* opaque, void* const* tensors, void*) {
  const auto& runner = *static_cast<PointwiseRunner*>(opaque);
  float* const y = run_pointwise(runner, tensors);
  ++launches;
  if (trait == 'd' && launches > 500) return DNNBENCH_DEVICE_LOST;
  if (trait == 'o' && launches > 500) return DNNBENCH_OUT_OF_MEMORY;
  if (trait == 'i' && launches % 10 == 0) clock_us += 100;
  if (trait == 'f' && launches % 10'000 == 0) *reinterpret_cast<unsigned char*>(y + 5) ^= 4;
  if (trait == 'w' && runner.width > 2) y[2] *= 1.5F;
  if (trait == 'b' && y[0] != std::round(y[0])) y[0] = std::nextafter(y[0], 0.0F);
  clock_us += trait == 's' ? 11.2 : 10;
  return DNNBENCH_OK;
}

char trait_of(const void* gpu) { return *static_cast<const char*>(gpu); }

}  // namespace

std::int32_t dnnbench_count_devices() { return static_cast<std::int32_t>(fleet().size()); }
const char* dnnbench_pci_address() { return address.data(); }

const dnnbench_plugin* dnnbench_get_plugin() {
  static constexpr dnnbench_plugin kPlugin{.version = DNNBENCH_PLUGIN_VERSION,
                                           .name = "fleet",
                                           .library_version = "1.0",
                                           .open = open_device,
                                           .offer = offer,
                                           .create = create_pointwise,
                                           .launch = launch,
                                           .destroy = destroy_pointwise};
  return &kPlugin;
}

// NOLINTBEGIN(misc-use-internal-linkage): these stand in for libnvidia-ml.so.1.
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, void** gpu) {
  static std::string letters = fleet();
  *gpu = &letters.at(std::stoul(bus + 9, nullptr, 16));
  return 0;
}

int nvmlDeviceGetUUID(void* gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "GPU-%s", static_cast<const char*>(gpu)) > 0 ? 0 : 1;
}

int nvmlDeviceGetTemperature(void* gpu, int, unsigned* celsius) {
  *celsius = trait_of(gpu) == 'h' ? 91 : 60;
  return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(void* gpu, unsigned long long* mask) {
  *mask = trait_of(gpu) == 'h' ? 0x24 : 0x1;
  return 0;
}

// A file in the working directory is its memory from process to process.
int nvmlDeviceGetTotalEccErrors(void* gpu, int kind, int, unsigned long long* count) {
  *count = 0;
  if (trait_of(gpu) != 'e' || kind != 1) return 0;
  std::ofstream("ecc", std::ios::app) << '.';
  *count = std::filesystem::file_size("ecc");
  return 0;
}
}
// NOLINTEND(misc-use-internal-linkage)
