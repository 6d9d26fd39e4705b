// Our own kernels, against the CPU code that CI covers.
#include "check/error_model.h"
#include "check/stage.h"
#include "cuda/cuda_device.h"
#include "gpu_test.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

using CudaDevice = GpuTest;

TEST_F(CudaDevice, FillsTheSameBitsAsTheHost) {
  Device& gpu = cuda::open_gpu(0).device;
  for (int index = 0; index < 200; ++index) {
    const OperatorPtr op = random_problem(families()[index % families().size()], 5, index).op;
    const std::vector<TensorSpec> specs = op->tensors();
    const auto exam = make_exam(*op, {});
    std::vector<Probe> probes{exam->main_probe()};
    for (const Arithmetic& model : {Arithmetic{},
                                    {.transform = Transform::winograd4, .narrow_transform = true},
                                    {.narrow_accumulator = true}}) {
      const std::vector<Probe> special = exam->special_probes(model);
      probes.insert(probes.end(), special.begin(),
                    special.begin() + std::min<std::ptrdiff_t>(std::ssize(special), 4));
    }
    for (std::size_t tensor = 0; tensor < specs.size(); ++tensor) {
      const TensorSpec& spec = specs[tensor];
      const Memory memory = gpu.allocate(spec.bytes());
      for (const Probe& probe : spec.role == Role::input ? probes : std::vector<Probe>{}) {
        std::vector<std::byte> expected(spec.bytes());
        std::vector<std::byte> got(spec.bytes());
        host_device().fill({expected.data(), spec.bytes()}, spec, probe.inputs[tensor]);
        gpu.fill({memory.get(), spec.bytes()}, spec, probe.inputs[tensor]);
        gpu.download(got.data(), {memory.get(), spec.bytes()});
        ASSERT_TRUE(got == expected) << op->spec() << " " << probe.key << " " << spec.name;
      }
    }
  }
}

TEST_F(CudaDevice, JudgesAsTheHostDoes) {
  Device& gpu = cuda::open_gpu(0).device;
  constexpr std::int64_t kCount = 1'000'003;
  for (const DataType type : {DataType::f64, DataType::f32, DataType::f16, DataType::bf16}) {
    const Memory expected = allocate_scratch(kCount * 8);
    const Memory got = allocate_scratch(kCount * 8);
    Values{DataType::f32, {.key = 2}}.write(expected.get(), DataType::f64,
                                            Layout::row_major({kCount}));
    for (std::int64_t i = 0; i < kCount; ++i)
      store(type, got.get(), i, as<double>(expected)[i] + (i % 1000 == 2 ? 0.5 : 0));
    host_device().paint({got.get(), 2 * size_of(type)}, kOutputPoison);
    const Memory device_expected = gpu.share(expected, kCount * 8);
    const Memory device_got = gpu.share(got, kCount * 8);
    for (const bool exact : {true, false}) {
      const Tolerance tolerance{.exact = exact,
                                .eps = 1e-6,
                                .scale = 1,
                                .roundoff = unit_roundoff(type),
                                .smallest_normal = 1e-4,
                                .largest = 6e4};
      const Tally host = host_device().compare(
          {got.get(), type, kCount, expected.get(), DataType::f64, nullptr, tolerance});
      const Tally device = gpu.compare({device_got.get(), type, kCount, device_expected.get(),
                                        DataType::f64, nullptr, tolerance});
      EXPECT_EQ(device.wrong, 1001);
      EXPECT_EQ(device.unwritten, 2);
      EXPECT_NEAR(device.used, host.used, 1e-9 * host.used);
      EXPECT_NEAR(device.yy, host.yy, 1e-9 * host.yy);
      EXPECT_NEAR(device.ey, host.ey, 1e-6);
    }
    std::array<double, 2> picked{};
    gpu.gather(picked.data(), device_expected.get(), 8, Dims{7, kCount - 1});
    EXPECT_THAT(picked,
                testing::ElementsAre(as<double>(expected)[7], as<double>(expected)[kCount - 1]));
  }
}

TEST_F(CudaDevice, GuardsNoticeOneStrayByte) {
  const OperatorPtr op = parse_problem("conv c3h7k5,f16").op;
  const cuda::Gpu gpu = cuda::open_gpu(0);
  Stage stage(gpu.device);
  stage.set_tensors(op->tensors());
  const auto after_writing = [&](std::size_t tensor, std::int64_t offset) {
    stage.load(make_exam(*op, {})->main_probe(), 2, true);
    const Bindings bindings = stage.bind(131);
    stage.poison_outputs();
    auto* const base =
        static_cast<std::byte*>(tensor < 3 ? bindings.tensors[tensor] : bindings.workspace);
    cuda::check(cudaMemsetAsync(base + offset, 0x55, 1, gpu.stream));
    return stage.memory_fault();
  };
  EXPECT_EQ(after_writing(2, 249), "");
  EXPECT_EQ(after_writing(2, 250), "it wrote past the end of y");
  EXPECT_EQ(after_writing(2, -1), "it wrote before the start of y");
  EXPECT_EQ(after_writing(0, 0), "it changed its input x");
  EXPECT_EQ(after_writing(0, 100), "it changed its input x");
  EXPECT_EQ(after_writing(3, 130), "");
  EXPECT_EQ(after_writing(3, 131), "it wrote past the end of the workspace");
}

// Exits with 0 only if the fault is recognised as one that needs a new process.
[[noreturn]] void write_to_nowhere() {
  Device& gpu = cuda::open_gpu(0).device;
  const Memory memory = gpu.allocate(256);
  try {
    gpu.paint({memory.get() + (std::int64_t{1} << 46), 256}, 0);
    gpu.synchronize();
  } catch (const DeviceLost&) {
    std::_Exit(0);
  }
  std::_Exit(1);
}

TEST_F(CudaDevice, AnIllegalAccessLosesTheDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(write_to_nowhere(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dnnbench
