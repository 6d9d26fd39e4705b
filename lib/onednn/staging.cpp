#include "onednn/staging.h"

namespace dnnbench::onednn {
namespace {

class StagedRunner final : public ForwardingRunner {
 public:
  StagedRunner(std::unique_ptr<Runner> runner, Staging staging)
      : ForwardingRunner(std::move(runner)), staging_(std::move(staging)) {}

  void prepare(const Bindings& bindings) override {
    call_if_set(staging_.before_prepare, bindings);
    ForwardingRunner::prepare(bindings);
  }

  void launch(const Bindings& bindings) override {
    call_if_set(staging_.before_launch, bindings);
    ForwardingRunner::launch(bindings);
    call_if_set(staging_.after_launch, bindings);
  }

  void collect(const Bindings& bindings) override { call_if_set(staging_.collect, bindings); }

 private:
  Staging staging_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const dnnl::primitive_desc& description,
                                    const Arguments& arguments, const Staging& staging,
                                    std::size_t first_own) {
  // What oneDNN calls a workspace is what a forward pass saves for the backward one.
  Dims bytes = staging.own_bytes;
  const std::size_t saved = first_own + bytes.size();
  const auto saved_bytes = static_cast<std::int64_t>(
      (staging.forward ? staging.forward : description).workspace_desc().get_size());
  if (saved_bytes > 0) bytes.push_back(saved_bytes);
  const auto staged = [&](const dnnl::primitive_desc& primitive, Arguments all,
                          const Staging& calls) {
    if (saved_bytes > 0) all.push_back({DNNL_ARG_WORKSPACE, saved, primitive.workspace_desc()});
    return std::make_unique<StagedRunner>(make_runner(primitive, all), calls);
  };
  return with_own_tensors(staged(description, arguments, staging), &host_device(), bytes,
                          staging.forward ? staged(staging.forward, staging.forward_arguments,
                                                   {.before_prepare = staging.before_prepare})
                                          : nullptr);
}

}  // namespace dnnbench::onednn
