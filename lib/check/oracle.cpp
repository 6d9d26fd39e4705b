#include "check/oracle.h"

#include <algorithm>
#include <cmath>

#include "backend/device.h"
#include "check/fused_probes.h"
#include "check/sample.h"
#include "core/parallel.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kSampledTerms = 200'000'000;
constexpr std::int64_t kMostReferenceBytes = std::int64_t{16} << 30;
constexpr std::int64_t kMostCachedBytes = std::int64_t{1} << 30;

bool reference_fits(const Product& op, std::int64_t device_room) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : op.tensors()) {
    // An f64 working copy of each tensor, and the expected values of two probes.
    bytes += spec.layout.span() * (spec.role == Role::output ? 8 + 8 + 4 : 8);
    // Values and slack after the fused steps.
    if (spec.role == Role::output && !shows_its_sums(op)) bytes += spec.layout.span() * 32;
  }
  // The other half is for the tensors themselves and the workspace.
  return bytes < (64 << 20) ||
         bytes < std::min({kMostReferenceBytes, available_host_memory() / 2, device_room / 2});
}

// It is twice as fast. Sums of the integer probe are exact in it. So are products of 16-bit reals,
// and their sums then err no more than an honest algorithm's, which the bound allows 12 times over
// and which is far below the output's own rounding. Few terms make errors too coarse for that.
bool f32_suffices(const Product& op, const Probe& probe) {
  if (probe.kind == ProbeKind::integer) return op.types.input != DataType::i8;
  return probe.kind == ProbeKind::real && shows_its_sums(op) && size_of(op.types.input) == 2 &&
         size_of(op.types.output) == 2 && op.contraction().terms >= 32;
}

Inputs absolute(Inputs inputs) {
  for (Values& values : inputs) {
    if (!values.given) continue;
    std::vector<double> sizes = *values.given;
    for (double& value : sizes) value = std::abs(value);
    values.given = std::make_shared<const std::vector<double>>(std::move(sizes));
  }
  return inputs;
}

Magnitudes summarize(const Expectation& expectation) {
  const std::span magnitudes(as<const double>(expectation.magnitudes),
                             static_cast<std::size_t>(expectation.count));
  Magnitudes summary;
  for (const double magnitude : magnitudes) summary.largest = std::fmax(summary.largest, magnitude);
  if (std::isinf(summary.largest)) throw Unsupported("these inputs overflow the f64 reference");
  const auto rms = [&](const double* values) {
    double sum = 0;
    for (std::int64_t i = 0; i < expectation.count; ++i) {
      if (!std::isnan(values[i])) sum += std::pow(values[i] / summary.largest, 2);
    }
    return summary.largest * std::sqrt(sum / static_cast<double>(expectation.count));
  };
  if (summary.largest > 0) {
    summary.rms = rms(magnitudes.data());
    summary.output_rms = rms(as<double>(expectation.values));
  }
  return summary;
}

}  // namespace

Oracle::Oracle(const Product& op, const CheckOptions& options, std::int64_t device_room)
    : op_(op), always_f64_(options.f64_reference) {
  const Contraction sum = op.contraction();
  layout_ = op.tensors()[sum.output].layout;
  const bool needs_all = op.post.has(PostKind::amax);
  const bool fits = reference_fits(op, device_room);
  if (needs_all && !fits)
    throw Unsupported("checking amax needs the whole reference, which does not fit in memory");
  if (!needs_all && (op.flops() > options.reference_gflop * 1e9 || !fits)) {
    const std::int64_t count = std::clamp<std::int64_t>(kSampledTerms / sum.terms, 32, 20'000);
    offsets_ = stratified_sample(op.tensors(), sum.output, count, options.seed);
  }
}

Memory Oracle::compute(const Inputs& inputs, const Expectation& shape) const {
  const std::int64_t bytes = shape.count * size_of(shape.type);
  Memory values = allocate_scratch(bytes);
  if (shape.sampled()) {
    parallel_tasks(shape.count, [&](std::int64_t i, int) {
      const Dims coordinate = layout_.coordinate(offsets_[static_cast<std::size_t>(i)]);
      store(shape.type, values.get(), i, reference_element(op_, inputs, coordinate));
    });
  } else {
    if (layout_.span() != layout_.elements())
      host_device().paint({values.get(), bytes}, kOutputPoison);
    reference_output(op_, inputs, shape.type, values.get(), layout_);
  }
  return values;
}

void Oracle::clear_if_large() {
  if (offsets_.empty() && std::ssize(cache_) * layout_.span() > 4 * kFewElements) cache_.clear();
}

std::shared_ptr<const Expectation> Oracle::expect(const Probe& probe) {
  if (const auto known = cache_.find(probe.key); known != cache_.end()) return known->second;
  auto expectation = std::make_shared<Expectation>();
  expectation->offsets = offsets_;
  expectation->count = offsets_.empty() ? layout_.span() : std::ssize(offsets_);
  expectation->type = f32_suffices(op_, probe) && !always_f64_ ? DataType::f32 : DataType::f64;
  if (cache_.size() > 2 && std::ssize(cache_) * expectation->count * 4 > kMostCachedBytes) {
    std::erase_if(cache_, [](const auto& entry) { return entry.first != "real"; });
  }
  expectation->values = compute(probe.inputs, *expectation);
  if (probe.kind == ProbeKind::user) {
    expectation->magnitudes = compute(absolute(probe.inputs), *expectation);
    expectation->summary = summarize(*expectation);
  }
  return cache_[probe.key] = std::move(expectation);
}

}  // namespace dnnbench
