#include "check/stage.h"

#include <algorithm>

#include "core/heartbeat.h"

namespace dnnbench {

void Stage::set_tensors(std::vector<TensorSpec> tensors) {
  tensors_ = std::move(tensors);
  buffers_.resize(tensors_.size());
  checksums_.resize(tensors_.size());
  for (std::size_t i = 0; i < tensors_.size(); ++i) buffers_[i].trim(tensors_[i].bytes());
  workspace_.trim(0);
  uploads_.clear();
  forget_inputs();
}

void Stage::announce(std::size_t slot, std::string_view name, Region region) const {
  if (!device_.traits().fenced) return;
  Heartbeat::Buffer& entry = heartbeat().buffers.at(slot);
  assign(entry.name, name);
  entry.begin = reinterpret_cast<std::uintptr_t>(region.data);
  entry.end = reinterpret_cast<std::uintptr_t>(region.data + region.bytes);
}

Placement Stage::placement_for(const Probe& probe, std::int64_t alignment, bool misalign) const {
  return {.at_end = probe.kind != ProbeKind::real,
          .alignment = misalign ? alignment : std::max(alignment, device_.traits().alignment),
          .misaligned = misalign};
}

void Stage::fill(const Probe& probe, std::size_t tensor) {
  device_.fill(region(tensor), tensors_[tensor], probe.inputs[tensor]);
  checksums_[tensor] = device_.checksum(region(tensor));
}

void Stage::place(const Probe& probe, std::int64_t alignment, bool misalign) {
  forget_inputs();
  placement_ = placement_for(probe, alignment, misalign);
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const TensorSpec& spec = tensors_[i];
    Placement own = placement_;
    own.alignment = std::max(own.alignment, size_of(spec.type));
    buffers_[i].place(device_, spec.bytes(), own);
    announce(i + 1, spec.name, region(i));
    if (spec.known_to_prepare) {
      fill(probe, i);
    } else if (spec.role == Role::input) {
      device_.paint(region(i), kGuardPoison);
    }
  }
}

void Stage::fill_remaining(const Probe& probe) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role == Role::input && !tensors_[i].known_to_prepare) fill(probe, i);
  }
  loaded_key_ = probe.key;
}

void Stage::load(const Probe& probe, std::int64_t alignment, bool misalign) {
  if (probe.key == loaded_key_ && placement_for(probe, alignment, misalign) == placement_) return;
  place(probe, alignment, misalign);
  fill_remaining(probe);
}

Bindings Stage::bind(std::int64_t workspace_bytes) {
  workspace_.place(device_, workspace_bytes,
                   {.at_end = placement_.at_end, .alignment = device_.traits().alignment});
  announce(0, "the workspace", workspace_.region());
  Bindings bindings{{}, workspace_.region().data};
  for (const GuardedBuffer& buffer : buffers_) bindings.tensors.push_back(buffer.region().data);
  return bindings;
}

void Stage::poison_outputs() {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role == Role::output) device_.paint(region(i), output_poison(tensors_[i].type));
  }
}

std::string Stage::memory_fault() {
  std::vector<Region> guards;
  for (const GuardedBuffer& buffer : buffers_)
    guards.insert(guards.end(), buffer.guards().begin(), buffer.guards().end());
  guards.insert(guards.end(), workspace_.guards().begin(), workspace_.guards().end());
  if (const int damaged = device_.find_damage(guards, kGuardPoison); damaged >= 0) {
    forget_inputs();
    const auto slot = static_cast<std::size_t>(damaged / 2);
    return fmt::format("it wrote {} {}",
                       damaged % 2 == 0 ? "before the start of" : "past the end of",
                       slot < tensors_.size() ? tensors_[slot].name : "the workspace");
  }
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role == Role::input && device_.checksum(region(i)) != checksums_[i]) {
      forget_inputs();
      return fmt::format("it changed its input {}", tensors_[i].name);
    }
  }
  return {};
}

void Stage::drop_stale_uploads() {
  std::erase_if(uploads_, [](const Uploaded& entry) { return entry.source.expired(); });
}

const Stage::Uploaded& Stage::upload(const std::shared_ptr<const Expectation>& expectation) {
  drop_stale_uploads();
  for (const Uploaded& entry : uploads_) {
    if (entry.source.lock() == expectation) return entry;
  }
  Uploaded entry{
      expectation,
      device_.share(expectation->values, expectation->count * size_of(expectation->type)),
      {}};
  if (expectation->magnitudes) {
    entry.magnitudes =
        device_.share(expectation->magnitudes, expectation->count * size_of(DataType::f64));
  }
  return uploads_.emplace_back(std::move(entry));
}

std::uint64_t Stage::output_checksum() {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role == Role::output) sum = 31 * sum + device_.checksum(region(i));
  }
  return sum;
}

Tally Stage::compare(const Criterion& criterion) {
  const auto& [tensor, expectation, tolerance] = criterion;
  const TensorSpec& spec = tensors_[tensor];
  Comparison task{region(tensor).data, spec.type, spec.layout.span(), nullptr,
                  expectation->type,   nullptr,   tolerance};
  if (!expectation->sampled()) {
    const Uploaded& uploaded = upload(expectation);
    task.expected = uploaded.values.get();
    task.magnitudes = as<double>(uploaded.magnitudes);
    return device_.compare(task);
  }
  const Memory picked = allocate_scratch(expectation->count * size_of(spec.type));
  device_.gather(picked.get(), region(tensor).data, size_of(spec.type), expectation->offsets);
  Tally tally =
      host_device().compare({picked.get(), spec.type, expectation->count, expectation->values.get(),
                             expectation->type, as<double>(expectation->magnitudes), tolerance});
  if (spec.type == DataType::i8) return tally;  // Every byte is a value.
  const Tally scan = device_.compare(task);
  const double surplus_poison =
      scan.unwritten - static_cast<double>(spec.layout.span() - spec.layout.elements());
  tally.unwritten = std::max(tally.unwritten, surplus_poison);
  tally.gaps_written = std::max(-surplus_poison, 0.0);
  // A user's data or a fused step may overflow rightly, which only a reference can tell.
  if (!expectation->magnitudes || expectation->summary.largest < tolerance.largest / 2) {
    tally.wrong = std::max(tally.wrong, scan.wrong);
  }
  return tally;
}

}  // namespace dnnbench
