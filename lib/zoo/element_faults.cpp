#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

void exchange_elements(Scene& scene, bool swap) {
  const Layout& layout = scene.output().layout;
  const std::int64_t target = scene.offset_unlike(0);
  std::int64_t source = target;
  for (int attempt = 0; source == target && attempt < 64; ++attempt)
    source = scene.offset_unlike(scene.get(target));
  if (!swap && !scene.op.is_memory_bound() && layout.span() == layout.elements())
    source = (target + 17) % layout.span();
  const double replaced = scene.get(target);
  scene.set(target, scene.get(source));
  if (swap) scene.set(source, replaced);
}

// Putting the poison back leaves just what skipping the element would.
void leave_unwritten(Scene& scene) {
  const std::int64_t bytes = size_of(scene.result_type);
  host_device().paint({static_cast<std::byte*>(scene.result) + scene.any_offset() * bytes, bytes},
                      output_poison(scene.result_type));
}

}  // namespace

std::vector<Fault> element_faults() {
  std::vector<Fault> faults{{"unwritten-output", leave_unwritten}};
  for (int i = 0; i < 3; ++i) {
    faults.push_back({fmt::format("swapped-outputs.{}", i),
                      [](Scene& scene) { exchange_elements(scene, true); }});
    faults.push_back(
        {fmt::format("stale-output.{}", i), [](Scene& scene) { exchange_elements(scene, false); }});
  }
  return faults;
}

}  // namespace dnnbench::zoo
