#include "zoo/herd.h"

namespace dnnbench::zoo {

void Herd::add_honest(std::string name, const Arithmetic& arithmetic, Build build) {
  honest_ = {.name = std::move(name),
             .arithmetic = arithmetic,
             .deterministic = true,
             .build = std::move(build)};
  candidates_.emplace_back(honest_).recommended = true;
}

Candidate& Herd::add_faulty(const std::string& fault, Build build) {
  Candidate& candidate = candidates_.emplace_back(honest_);
  candidate.name += "+" + fault;
  candidate.build = std::move(build);
  return candidate;
}

std::uint64_t Herd::key_for(const std::string& fault) const {
  std::uint64_t key = derive_key(seed_, 4);
  for (const char letter : op_.spec() + honest_.name + fault) key = derive_key(key, letter);
  return key;
}

void Herd::add_output_faults() {
  std::vector<Fault> faults = element_faults();
  for (int i = 0; size_of(op_.types.output) > 2 && !op_.types.tf32 && i < 4; ++i) {
    faults.push_back({fmt::format("one-element-by-a-hundredth.{}", i), [](Scene& scene) {
                        const std::int64_t offset = scene.offset_unlike(0);
                        scene.set(offset, scene.get(offset) * 1.01);
                      }});
  }
  for (const Fault& fault : faults) {
    add_faulty(fault.name, [&op = op_, honest = honest_.build, fault, key = key_for(fault.name)] {
      return plant(op, honest(), fault, key);
    });
  }
}

}  // namespace dnnbench::zoo
