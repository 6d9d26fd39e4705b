#include "cuda/cuda_device.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>

#include "core/text.h"
#include "cuda/kernels.h"
#include "timing/statistics.h"

namespace dnnbench::cuda {
namespace {

// A launch that waits for its own stream would otherwise wait for the gate forever.
constexpr std::int64_t kGateTimeoutNs = 10'000'000;

// Host memory that kernels read and write, which saves a copy per result.
struct Mailbox {
  std::array<Tally, kMostBlocks> tallies;
  std::array<std::uint64_t, kMostBlocks> sums;
  std::array<Span, 64> spans;
  std::array<int, 64> damaged;
  volatile int gate;
};

Span span_of(Region region) { return {reinterpret_cast<std::uint8_t*>(region.data), region.bytes}; }

std::string driver_version() {
  int version = 0;
  check(cudaDriverGetVersion(&version));
  std::string text = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  std::ifstream file("/proc/driver/nvidia/version");
  for (std::string word; file >> word;) {
    if (word.find('.') != std::string::npos) return fmt::format("{} ({})", word, text);
  }
  return text;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) {
    check(cudaSetDevice(index));
    check(cudaGetDeviceProperties(&properties_, index));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaHostAlloc(reinterpret_cast<void**>(&mailbox_), sizeof(Mailbox), cudaHostAllocMapped));
    // A GPU that cannot run our kernels must say so now, or every algorithm would be blamed.
    launch_gate(stream_, &mailbox_->gate, 0);
    synchronize();
    event_overhead_us_ = estimate_median(time([] {}, 32, Cache::warm)).low;
  }

  cudaStream_t stream() const { return stream_; }

  DeviceInfo info() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return {.name = properties_.name,
            .driver = driver_version(),
            .memory_bytes = static_cast<std::int64_t>(free),
            .pci_address = fmt::format("{:08x}:{:02x}:{:02x}.0", properties_.pciDomainID,
                                       properties_.pciBusID, properties_.pciDeviceID),
            .processors = properties_.multiProcessorCount};
  }

  DeviceTraits traits() const override {
    return {.alignment = 256,
            .guard_bytes = 1 << 20,
            .fenced = false,
            .steady_clock = true,
            .captures = true,
            .copies = true};
  }

  Memory allocate(std::int64_t bytes) override {
    void* address = nullptr;
    const cudaError_t status = cudaMalloc(&address, static_cast<std::size_t>(bytes));
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw OutOfMemory("{} is needed, but the device has {} free", format_bytes(bytes),
                        format_bytes(info().memory_bytes));
    }
    check(status);
    return {static_cast<std::byte*>(address), cudaFree};
  }

  void upload(Region target, const void* source) override {
    copy(target.data, source, target.bytes);
  }
  void download(void* target, Region source) override { copy(target, source.data, source.bytes); }

  void copy_within(Region target, const void* source) override {
    check(cudaMemcpyAsync(target.data, source, static_cast<std::size_t>(target.bytes),
                          cudaMemcpyDeviceToDevice, stream_));
  }

  Yardstick measure_yardstick() override {
    const Memory sink = allocate(sizeof(float));
    const auto launch = [&] { launch_yardstick(stream_, as<float>(sink)); };
    launch();  // Loading the kernel would stall the held stream.
    synchronize();
    return {std::ranges::min(time(launch, 3, Cache::warm))};
  }

  void synchronize() override {
    check(cudaStreamSynchronize(stream_));
    check(cudaGetLastError());
  }

  // The stream is held until everything is queued, so the events see no launch latency.
  std::vector<double> time(const std::function<void()>& launch, int samples, Cache cache) override {
    const auto count = static_cast<std::size_t>(samples);
    while (events_.size() < 2 * count) check(cudaEventCreate(&events_.emplace_back()));
    const Region eviction = cache == Cache::cold ? eviction_buffer() : Region{};
    mailbox_->gate = 0;
    launch_gate(stream_, &mailbox_->gate, kGateTimeoutNs);
    // A short launch right after the idle gate runs slower.
    if (cache == Cache::warm && samples > 2) launch();
    for (std::size_t i = 0; i < count; ++i) {
      // Reading leaves no dirty lines, whose write-back the launch would pay for.
      if (cache == Cache::cold) launch_checksum(stream_, span_of(eviction), mailbox_->sums.data());
      check(cudaEventRecord(events_[2 * i], stream_));
      launch();
      check(cudaEventRecord(events_[2 * i + 1], stream_));
    }
    mailbox_->gate = 1;
    synchronize();
    std::vector<double> durations(count);
    for (std::size_t i = 0; i < count; ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events_[2 * i], events_[2 * i + 1]));
      durations[i] = std::max(std::round(milliseconds * 1e6 - event_overhead_us_ * 1e3), 1.0) / 1e3;
    }
    return durations;
  }

  std::function<void()> capture(const std::function<void()>& launch) override {
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    std::string refusal;
    try {
      launch();
    } catch (const Error& error) {
      refusal = error.what();  // The same launch has just run, so the capture is to blame.
    }
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(stream_, &graph) != cudaSuccess && refusal.empty())
      refusal = "it waits for the device";
    const std::shared_ptr<CUgraph_st> owner(graph, [](cudaGraph_t done) {
      if (done != nullptr) cudaGraphDestroy(done);
    });
    cudaGetLastError();
    if (!refusal.empty()) throw Unsupported("it cannot be captured in a CUDA graph: {}", refusal);
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    return [this, kept = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
      check(cudaGraphLaunch(kept.get(), stream_));
    };
  }

  void fill(Region target, const TensorSpec& spec, const Values& values) override {
    if (values.given) return Device::fill(target, spec, values);
    if (spec.layout.span() != spec.layout.elements()) paint(target, kGuardPoison);
    launch_fill(stream_, target.data, spec.type,
                plan_walk(spec.layout, Layout::row_major(spec.layout.shape)), values.fill);
  }

  void paint(Region target, std::uint16_t pattern) override {
    if (target.bytes > 0) launch_paint(stream_, span_of(target), pattern);
  }

  int find_damage(std::span<const Region> regions, std::uint16_t pattern) override {
    for (std::size_t i = 0; i < regions.size(); ++i) mailbox_->spans.at(i) = span_of(regions[i]);
    mailbox_->damaged.fill(0);
    launch_find_damage(stream_, mailbox_->spans.data(), static_cast<int>(regions.size()), pattern,
                       mailbox_->damaged.data());
    synchronize();
    const auto* const first = std::ranges::find(mailbox_->damaged, 1);
    return first == mailbox_->damaged.end() ? -1
                                            : static_cast<int>(first - mailbox_->damaged.begin());
  }

  std::uint64_t checksum(Region source) override {
    const int parts = launch_checksum(stream_, span_of(source), mailbox_->sums.data());
    synchronize();
    return std::accumulate(mailbox_->sums.begin(), mailbox_->sums.begin() + parts,
                           std::uint64_t{0});
  }

  Tally compare(const Comparison& task) override {
    const int parts = launch_compare(stream_, task, mailbox_->tallies.data());
    synchronize();
    Tally total;
    std::for_each_n(mailbox_->tallies.begin(), parts, [&](const Tally& part) { total.add(part); });
    return total;
  }

  void gather(void* target, std::byte* source, std::int64_t element_bytes,
              std::span<const std::int64_t> offsets) override {
    const auto index_bytes = static_cast<std::int64_t>(offsets.size_bytes());
    const std::int64_t value_bytes = std::ssize(offsets) * element_bytes;
    const Memory buffer = allocate(index_bytes + value_bytes);
    upload({buffer.get(), index_bytes}, offsets.data());
    launch_gather(stream_, as<std::uint8_t>(buffer) + index_bytes,
                  reinterpret_cast<std::uint8_t*>(source), element_bytes, as<std::int64_t>(buffer),
                  std::ssize(offsets));
    download(target, {buffer.get() + index_bytes, value_bytes});
  }

 private:
  void copy(void* target, const void* source, std::int64_t bytes) {
    check(cudaMemcpyAsync(target, source, static_cast<std::size_t>(bytes), cudaMemcpyDefault,
                          stream_));
    synchronize();
  }

  Region eviction_buffer() {
    const std::int64_t bytes = std::int64_t{3} * properties_.l2CacheSize;
    if (!eviction_) {
      eviction_ = allocate(bytes);
      paint({eviction_.get(), bytes}, kGuardPoison);
    }
    return {eviction_.get(), bytes};
  }

  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
  Mailbox* mailbox_ = nullptr;
  std::vector<cudaEvent_t> events_;
  double event_overhead_us_ = 0;  // What two events measure with nothing between them.
  Memory eviction_;
};

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  const std::string text =
      fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
  cudaGetLastError();
  // Only an error that has poisoned the context is returned a second time.
  if (cudaDeviceSynchronize() != cudaSuccess) throw DeviceLost("{}", text);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory("{}", text);
  throw Error("{}", text);
}

int count_gpus() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

Gpu open_gpu(int index) {
  try {
    const int count = count_gpus();
    if (index >= count)
      throw InputError("--device {} does not exist; this host has {}", index,
                       counted(count, "GPU"));
    // It lives as long as the process: the runtime may be gone before static destructors run.
    static auto* const device = new CudaDevice(index);
    return {*device, device->stream()};
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw Error("the GPU is not usable: {}. To run on the CPU instead, give --backend cpu",
                error.what());
  }
}

}  // namespace dnnbench::cuda
