#include "cuda/cudnn_plan.h"

#include "core/element.h"

namespace dnnbench::cuda {
namespace {

class PlanRunner final : public Runner {
 public:
  PlanRunner(const CudnnContext& context, GraphBuilder::Wiring wiring, Descriptor plan)
      : context_(context),
        wiring_(std::move(wiring)),
        plan_(std::move(plan)),
        workspace_bytes_(plan_.get<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)) {}

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  void prepare(const Bindings& bindings) override {
    Dims ids;
    std::vector<void*> addresses;
    for (const auto& [id, position] : wiring_.positions) {
      ids.push_back(id);
      addresses.push_back(bindings.tensors[position]);
    }
    for (const auto& [id, value] : wiring_.constants) {
      Memory& constant = constants_[id];
      if (!constant) constant = device_scalar(*context_.device, wiring_.constant_type, value);
      ids.push_back(id);
      addresses.push_back(constant.get());
    }
    for (const auto& [id, value] : wiring_.values) {
      store(wiring_.constant_type, &values_[id], 0, value);
      ids.push_back(id);
      addresses.push_back(&values_[id]);
    }
    pack_.emplace(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, bindings.workspace)
        .finalize();
  }

  void reset(const Bindings& bindings) override {
    for (const std::size_t tensor : wiring_.cleared)
      context_.device->paint(
          {static_cast<std::byte*>(bindings.tensors[tensor]), size_of(wiring_.constant_type)}, 0);
  }

  void launch(const Bindings&) override {
    check(cudnnBackendExecute(context_.handle, plan_.get(), pack_ ? pack_->get() : nullptr));
  }

  std::string serialize() const override {
    try {
      return plan_.get_text(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
    } catch (const Unsupported&) {
      return {};  // Not every engine can; its name still replays it.
    }
  }

 private:
  const CudnnContext& context_;
  GraphBuilder::Wiring wiring_;
  Descriptor plan_;
  std::int64_t workspace_bytes_;
  std::map<std::int64_t, Memory> constants_;
  std::map<std::int64_t, double> values_;  // As the constant type.
  std::optional<Descriptor> pack_;
};

class ListedRunner final : public Runner {
 public:
  explicit ListedRunner(std::int64_t workspace_bytes) : workspace_bytes_(workspace_bytes) {}
  std::int64_t workspace_bytes() const override { return workspace_bytes_; }
  void launch(const Bindings&) override { throw Unavailable("there is no device"); }

 private:
  std::int64_t workspace_bytes_;
};

Descriptor blank_plan(const CudnnContext& context, bool on_any_thread) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (context.handle != nullptr)
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE,
             on_any_thread ? context.handle_of_this_thread() : context.handle);
  set_target(plan, TargetUser::plan, context);
  return plan;
}

}  // namespace

std::unique_ptr<Runner> listed_only([[maybe_unused]] const Descriptor& config) {
#if CUDNN_VERSION >= 90800
  return std::make_unique<ListedRunner>(
      config.get<std::int64_t>(CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE));
#else
  return std::make_unique<ListedRunner>(0);
#endif
}

std::unique_ptr<Runner> build_plan(const CudnnContext& context, const GraphBuilder::Wiring& wiring,
                                   const Descriptor& config, bool compiled) {
  if (context.target && compiled) return listed_only(config);
  return std::make_unique<PlanRunner>(context, wiring,
                                      blank_plan(context, compiled)
                                          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
                                          .finalize());
}

std::unique_ptr<Runner> restore_plan(const CudnnContext& context,
                                     const GraphBuilder::Wiring& wiring, const std::string& json) {
  return std::make_unique<PlanRunner>(
      context, wiring,
      blank_plan(context, false)
          .set_text(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, json)
          .finalize());
}

}  // namespace dnnbench::cuda
