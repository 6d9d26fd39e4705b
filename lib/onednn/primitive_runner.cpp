#include "onednn/primitive_runner.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "ops/formula.h"

namespace dnnbench::onednn {
namespace {

class PrimitiveRunner final : public Runner {
 public:
  PrimitiveRunner(const dnnl::primitive_desc& description, const Arguments& arguments)
      : engine_(description.get_engine()), stream_(engine_), primitive_(description) {
    for (const Argument& argument : arguments) {
      if (argument.id == kSummand) continue;
      if (argument.constant) {
        const dnnl::memory& scalar = bound_[argument.id] = {
            {{1}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a}, engine_};
        *static_cast<float*>(scalar.get_data_handle()) = *argument.constant;
        continue;
      }
      const dnnl::memory::desc wanted = description.query_md(dnnl::query::exec_arg_md, argument.id);
      if (argument.tensor == kAbsent || wanted.is_zero()) continue;
      Slot& slot = slots_.emplace_back(Slot{argument, view(argument.stored)});
      slot.used = slot.stored;
      if (wanted != argument.stored) {
        slot.used = argument.may_repack ? dnnl::memory(wanted, engine_) : view(wanted);
        slot.reorder = argument.output ? dnnl::reorder(slot.used, slot.stored)
                                       : dnnl::reorder(slot.stored, slot.used);
        if (!argument.may_repack) slot.offset = reserve(wanted);
      }
      bound_[argument.id] = slot.used;
    }
    if (const auto summand = std::ranges::find(arguments, kSummand, &Argument::id);
        summand != arguments.end()) {
      Slot& slot =
          slots_.emplace_back(Slot{*summand, view(summand->stored), bound_.at(DNNL_ARG_DST)});
      slot.reorder = dnnl::reorder(slot.stored, slot.used);
    }
    scratchpad_ = bound_[DNNL_ARG_SCRATCHPAD] = view(description.scratchpad_desc());
    scratchpad_offset_ = reserve(description.scratchpad_desc());
  }

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  void prepare(const Bindings& bindings) override {
    auto* const workspace = static_cast<std::byte*>(bindings.workspace);
    scratchpad_.set_data_handle(workspace + scratchpad_offset_);
    for (Slot& slot : slots_) {
      slot.stored.set_data_handle(bindings.tensors[slot.argument.tensor]);
      if (slot.offset >= 0) slot.used.set_data_handle(workspace + slot.offset);
      if (slot.reorder && !slot.timed_reorder())
        slot.reorder.execute(stream_, slot.stored, slot.used);
    }
    stream_.wait();
  }

  void launch(const Bindings&) override {
    for (Slot& slot : slots_) {
      if (slot.timed_reorder() && !slot.argument.output)
        slot.reorder.execute(stream_, slot.stored, slot.used);
    }
    stream_.wait();
    const std::int64_t start = monotonic_ns();
    primitive_.execute(stream_, bound_);
    stream_.wait();
    kernel_ns_ = monotonic_ns() - start;
    for (Slot& slot : slots_) {
      if (slot.timed_reorder() && slot.argument.output)
        slot.reorder.execute(stream_, slot.used, slot.stored);
    }
    stream_.wait();
  }

  std::optional<double> kernel_microseconds() const override {
    if (std::ranges::none_of(slots_, &Slot::timed_reorder)) return std::nullopt;
    return static_cast<double>(kernel_ns_) / 1000;
  }

 private:
  struct Slot {
    Argument argument;
    dnnl::memory stored;
    dnnl::memory used;
    dnnl::reorder reorder;
    std::int64_t offset = -1;  // Of `used` in the workspace.

    bool timed_reorder() const { return offset >= 0 || argument.id == kSummand; }
  };

  dnnl::memory view(const dnnl::memory::desc& description) const {
    return {description, engine_, DNNL_MEMORY_NONE};
  }

  std::int64_t reserve(const dnnl::memory::desc& description) {
    const auto bytes = static_cast<std::int64_t>(description.get_size());
    const std::int64_t offset = bytes > 0 ? round_up(workspace_bytes_, 64) : workspace_bytes_;
    workspace_bytes_ = offset + bytes;
    return offset;
  }

  dnnl::engine engine_;
  dnnl::stream stream_;
  dnnl::primitive primitive_;
  std::vector<Slot> slots_;
  std::unordered_map<int, dnnl::memory> bound_;
  dnnl::memory scratchpad_;
  std::int64_t scratchpad_offset_ = 0;
  std::int64_t workspace_bytes_ = 0;
  std::int64_t kernel_ns_ = 0;
};

}  // namespace

void rethrow(const dnnl::error& error) {
  if (error.status == dnnl_unimplemented) throw Unsupported("{}", error.what());
  if (error.status == dnnl_out_of_memory) throw OutOfMemory("{}", error.what());
  throw Error("{}", error.what());
}

std::unique_ptr<Runner> make_runner(const dnnl::primitive_desc& description,
                                    const Arguments& arguments) {
  try {
    return std::make_unique<PrimitiveRunner>(description, arguments);
  } catch (const dnnl::error& error) {
    rethrow(error);
  }
}

}  // namespace dnnbench::onednn
