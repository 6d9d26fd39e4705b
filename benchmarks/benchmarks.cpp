// The checker's own costs, each beside the machine's limit for that kind of work.
#include <benchmark/benchmark.h>

#include <span>

#include "backend/device.h"
#include "check/exam.h"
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

// All that the checker needs before it can judge the main probe: its inputs, the reference, and the
// bounds.
[[maybe_unused]] void reference(benchmark::State& state, const OperatorPtr& op) {
  openblas_set_num_threads(1);
  const auto derive = [&] {
    const std::unique_ptr<Exam> exam = make_exam(*op, {});
    exam->criteria(exam->main_probe(), {});
  };
  derive();
  while (state.KeepRunning()) derive();
  count_flops(state, op->flops());
}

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
    values.write(exact.get(), DataType::f32, spec.layout);
  }
  Region region() const { return {data.get(), spec.bytes()}; }

  TensorSpec spec;
  Values values;
  Memory data = allocate_fenced(spec.bytes());
  Memory other = allocate_fenced(spec.layout.span() * 8);
  Memory exact = allocate_fenced(spec.layout.span() * 4);
};

// Each returns the bytes that it reads and writes for an element, besides the tensor's own.
std::int64_t copy(Tensors& t) {
  host_device().copy_within({t.other.get(), t.spec.bytes()}, t.data.get());
  return size_of(t.spec.type);
}
std::int64_t fill_with(Tensors& t, const Fill& fill) {
  host_device().fill(t.region(), t.spec, {t.spec.type, fill});
  return 0;
}
std::int64_t fill_real(Tensors& t) { return fill_with(t, {}); }
std::int64_t fill_integer(Tensors& t) { return fill_with(t, {.amplitude = 4}); }
std::int64_t fill_paired(Tensors& t) {
  return fill_with(t, {.amplitude = 1, .pairing = {.length = 128, .stride = 3136}});
}
std::int64_t poison(Tensors& t) {
  host_device().paint(t.region(), kOutputPoison);
  return 0;
}
std::int64_t checksum(Tensors& t) {
  benchmark::DoNotOptimize(host_device().checksum(t.region()));
  return 0;
}
std::int64_t convert_to(Tensors& t, const Layout& layout) {
  reorder({t.data.get(), t.spec.type, t.spec.layout}, t.other.get(), DataType::f32, layout);
  return size_of(DataType::f32);
}
std::int64_t convert(Tensors& t) { return convert_to(t, t.spec.layout); }
std::int64_t transpose(Tensors& t) {
  return convert_to(t, Layout::channels_last(t.spec.layout.shape));
}

template <bool Exact>
std::int64_t compare(Tensors& t) {
  const Tolerance tolerance{
      .exact = Exact, .eps = 1e-6, .scale = 1, .roundoff = 1e-3, .largest = 1e4};
  const DataType expected = Exact ? DataType::f32 : DataType::f64;
  benchmark::DoNotOptimize(
      host_device().compare({t.data.get(), t.spec.type, t.spec.layout.span(),
                             (Exact ? t.exact : t.other).get(), expected, nullptr, tolerance}));
  return size_of(expected);
}

void sweep(benchmark::State& state, std::int64_t (*work)(Tensors&)) {
  Tensors tensors(static_cast<DataType>(state.range()));
  std::int64_t other_bytes = 0;
  while (state.KeepRunning()) other_bytes = work(tensors);
  state.SetBytesProcessed(state.iterations() *
                          (tensors.spec.bytes() + other_bytes * tensors.spec.layout.span()));
  state.SetLabel(std::string(name(tensors.spec.type)));
}

void from_f32_to_bf16(benchmark::internal::Benchmark* each) {
  each->DenseRange(static_cast<int>(DataType::f32), static_cast<int>(DataType::bf16))
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(sweep, memcpy, copy)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, fill_real, fill_real)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, fill_integer, fill_integer)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, fill_paired, fill_paired)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, poison, poison)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, checksum, checksum)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, convert, convert)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, transpose, transpose)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, compare_exact, compare<true>)->Apply(from_f32_to_bf16);
BENCHMARK_CAPTURE(sweep, compare_bounded, compare<false>)->Apply(from_f32_to_bf16);

}  // namespace
}  // namespace dnnbench

// Each argument that is not Google Benchmark's is a problem, whose reference is timed too.
int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
#ifndef __clang_analyzer__  // It takes what the registry keeps for a leak, inside that header.
  for (const std::string problem : std::span(argv + 1, argv + argc))
    benchmark::RegisterBenchmark(("reference/" + problem).c_str(), dnnbench::reference,
                                 dnnbench::parse_problem(problem).op)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
#endif
  benchmark::RunSpecifiedBenchmarks();
}
