#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "ops/conv.h"
#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

volatile std::uint8_t* bytes_of(void* data) { return static_cast<volatile std::uint8_t*>(data); }

std::size_t an_input(const Scene& scene) {
  return dynamic_cast<const Product&>(scene.op).contraction().data.tensor;
}

void spoil(Scene& scene) {
  const std::int64_t offset = scene.any_offset();
  scene.set(offset, 2 * std::abs(scene.get(offset)) + 1);
}

// Stays well within the bound, so only comparing bits can show it.
void vary_last_bit(Scene& scene) {
  for (std::int64_t i = 0; scene.launch % 2 == 0 && i < scene.output().layout.span(); ++i) {
    if (scene.get(i) == std::round(scene.get(i))) continue;
    bytes_of(scene.result)[i * size_of(scene.result_type)] =
        bytes_of(scene.result)[i * size_of(scene.result_type)] ^ 1U;
    return;
  }
}

// Like a counter that is never reset: it leaves the output alone once its workspace says done.
void skip_if_done(Scene& scene) {
  volatile std::uint8_t* const done = bytes_of(scene.bindings.workspace);
  if (*done == 1)
    host_device().paint({static_cast<std::byte*>(scene.result), scene.output().bytes()},
                        kOutputPoison);
  *done = 1;
}

// A 32-bit offset that wraps fetches the values of the wrong elements.
void wrap_offsets(Scene& scene) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 31;
  for (std::int64_t i = kLimit, end = scene.output().layout.span(); i < end; ++i)
    scene.set(i, scene.get(i - kLimit));
}

void repeat_batch(Scene& scene) {
  const Layout& layout = scene.output().layout;
  for (std::int64_t i = 65'536 * layout.strides[0], end = layout.span(); i < end; ++i) {
    scene.set(i, scene.get(i - 65'536 * layout.strides[0]));
  }
}

}  // namespace

std::vector<Fault> conduct_faults() {
  const auto on_request = [](std::string name, std::function<void(Scene&)> damage) {
    return Fault{.name = std::move(name), .damage = std::move(damage), .on_request = true};
  };
  return {
      on_request("write-before-output", [](Scene& scene) { bytes_of(scene.result)[-1] = 0; }),
      on_request("write-after-output",
                 [](Scene& scene) { bytes_of(scene.result)[scene.output().bytes()] = 0; }),
      on_request("write-before-workspace",
                 [](Scene& scene) { bytes_of(scene.bindings.workspace)[-1] = 0; }),
      on_request(
          "read-after-input",
          [](Scene& scene) {
            (void)bytes_of(
                scene.bindings.tensors[an_input(scene)])[scene.specs[an_input(scene)].bytes() + 63];
          }),
      on_request("changed-input",
                 [](Scene& scene) {
                   volatile std::uint8_t* const byte =
                       bytes_of(scene.bindings.tensors[an_input(scene)]) +
                       scene.below(scene.specs[an_input(scene)].bytes());
                   *byte = *byte ^ 1U;
                 }),
      on_request("needs-zeroed-workspace",
                 [](Scene& scene) {
                   scene.set(0, scene.get(0) + load(DataType::f32, scene.bindings.workspace, 0));
                 }),
      on_request("flaky",
                 [](Scene& scene) {
                   if (scene.launch == 5) spoil(scene);
                 }),
      on_request("skips-repeated-work", skip_if_done),
      on_request("varying-bits", vary_last_bit),
      on_request("state-builds-up",
                 [](Scene& scene) {
                   if (scene.launch > 6) spoil(scene);
                 }),
      on_request("needs-alignment",
                 [](Scene& scene) {
                   if (reinterpret_cast<std::uintptr_t>(scene.result) % 16 != 0) spoil(scene);
                 }),
      on_request("rare-shape",
                 [](Scene& scene) {
                   const auto* conv = dynamic_cast<const Conv*>(&scene.op);
                   if (conv == nullptr) return;
                   const std::int64_t channels =
                       conv->transposed ? conv->feature_channels : conv->image_channels;
                   if (channels % 16 == 3 && conv->axes[2].stride == 2) spoil(scene);
                 }),
      on_request("past-batch-65535", repeat_batch),
      on_request("past-element-2147483647", wrap_offsets),

      on_request("refuses-to-run", [](Scene&) { throw Unsupported("it declines at launch"); }),
      on_request("crash", [](Scene&) { std::abort(); }),
      on_request("hang",
                 [](Scene&) {
                   for (;;) pause();
                 }),
  };
}

}  // namespace dnnbench::zoo
