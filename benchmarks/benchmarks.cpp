// The checker's own costs, each beside the machine's limit for that kind of work.
#include <benchmark/benchmark.h>

#include <cstring>

#include "backend/device.h"
#include "check/probe.h"
#include "core/blas.h"
#include "core/parallel.h"
#include "core/reorder.h"
#include "import/import.h"

namespace dnnbench {
namespace {

void count_flops(benchmark::State& state, double flops) {
  state.counters["FLOP/s"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
}

// At 3608, as many operations as ResNet-50's 23 convolutions take at batch 8 in three passes.
void f64_gemm(benchmark::State& state) {
  const std::int64_t side = state.range();
  const std::vector<double> a(side * side, 0.3);
  std::vector<double> c(a.size());
  openblas_set_num_threads(thread_count());
  while (state.KeepRunning())
    gemm<double>(side, side, side, {a.data(), side}, {a.data(), side}, c.data(), side);
  count_flops(state, 2.0 * static_cast<double>(side * side * side));
}
BENCHMARK(f64_gemm)->Arg(2048)->Arg(3608)->UseRealTime()->Unit(benchmark::kMillisecond);

// With the generation of its inputs, and its spot check.
void matmul_reference(benchmark::State& state) {
  openblas_set_num_threads(1);
  const auto op =
      std::dynamic_pointer_cast<const Product>(parse_problem("matmul m2048n2048k2048,f64").op);
  const Layout layout = op->tensors().back().layout;
  while (state.KeepRunning())
    reference_output(*op, real_probe(*op, 0).inputs, DataType::f64,
                     allocate_scratch(layout.span() * 8).get(), layout);
  count_flops(state, op->flops());
}
BENCHMARK(matmul_reference)->UseRealTime()->Unit(benchmark::kMillisecond);

void resnet_reference(benchmark::State& state, DataType type) {
  openblas_set_num_threads(1);
  const Workload workload =
      resolve(load_suite("resnet50").lines, {.passes = {"all"}, .batches = {"8"}});
  double flops = 0;
  for (const Problem& problem : workload.problems) flops += problem.op->flops();
  while (state.KeepRunning()) {
    for (const Problem& problem : workload.problems) {
      const auto& op = dynamic_cast<const Product&>(*problem.op);
      const Layout layout = op.tensors()[op.contraction().output].layout;
      const Probe probe =
          type == DataType::f64 ? real_probe(op, 0) : integer_probes(op, {}, 0).front();
      reference_output(op, probe.inputs, type,
                       allocate_scratch(layout.span() * size_of(type)).get(), layout);
    }
  }
  count_flops(state, flops);
}
BENCHMARK_CAPTURE(resnet_reference, f64, DataType::f64)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(resnet_reference, f32, DataType::f32)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

// A large activation tensor and its expected values.
struct Tensors {
  explicit Tensors(DataType type)
      : spec{"x", Role::input, type, "nchw", Layout::row_major({64, 128, 56, 56})} {
    values.type = type;
    host_device().fill(region(), spec, values);
    values.write(other.get(), DataType::f64, spec.layout);
  }
  Region region() const { return {data.get(), spec.bytes()}; }

  TensorSpec spec;
  Values values;
  Memory data = allocate_fenced(spec.bytes());
  Memory other = allocate_fenced(spec.layout.span() * 8);
};

void copy(Tensors& t) {
  std::memcpy(t.other.get(), t.data.get(), static_cast<std::size_t>(t.spec.bytes()));
}
void fill_real(Tensors& t) { host_device().fill(t.region(), t.spec, t.values); }
void fill_paired(Tensors& t) {
  host_device().fill(t.region(), t.spec,
                     {t.spec.type, {.amplitude = 1, .pairing = {.length = 128, .stride = 3136}}});
}
void poison(Tensors& t) { host_device().paint(t.region(), kOutputPoison); }
void checksum(Tensors& t) { benchmark::DoNotOptimize(host_device().checksum(t.region())); }
void transpose(Tensors& t) {
  reorder({t.data.get(), t.spec.type, t.spec.layout}, t.other.get(), DataType::f32,
          Layout::channels_last(t.spec.layout.shape));
}

template <bool Exact>
void compare(Tensors& t) {
  const Tolerance tolerance{
      .exact = Exact, .eps = 1e-6, .scale = 1, .roundoff = 1e-3, .largest = 1e4};
  benchmark::DoNotOptimize(
      host_device().compare({t.data.get(), t.spec.type, t.spec.layout.span(), t.other.get(),
                             Exact ? DataType::f32 : DataType::f64, nullptr, tolerance}));
}

void sweep(benchmark::State& state, void (*work)(Tensors&)) {
  Tensors tensors(static_cast<DataType>(state.range()));
  while (state.KeepRunning()) work(tensors);
  state.SetBytesProcessed(state.iterations() * tensors.spec.bytes());
  state.SetLabel(std::string(name(tensors.spec.type)));
}

void from_f32_to_bf16(benchmark::internal::Benchmark* each) {
  each->DenseRange(static_cast<int>(DataType::f32), static_cast<int>(DataType::bf16))
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(sweep, memcpy, copy)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, fill_real, fill_real)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, fill_paired, fill_paired)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, poison, poison)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, checksum, checksum)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, transpose, transpose)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, compare_exact, compare<true>)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, compare_bounded, compare<false>)->Apply(from_f32_to_bf16);

}  // namespace
}  // namespace dnnbench
