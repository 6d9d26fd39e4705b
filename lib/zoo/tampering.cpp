#include "zoo/tampering.h"

#include <cstring>

namespace dnnbench::zoo {

cpu::Kernel tampered(cpu::Kernel kernel, Tampering tampering) {
  kernel.run = [honest = kernel, tampering = std::move(tampering)](std::vector<void*> tensors,
                                                                   void* scratch) {
    std::vector<Memory> copies;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const std::int64_t bytes = honest.tensors[i].bytes();
      if (honest.tensors[i].role == Role::input)
        tensors[i] = std::memcpy(copies.emplace_back(allocate_scratch(bytes)).get(), tensors[i],
                                 static_cast<std::size_t>(bytes));
    }
    if (tampering.before) tampering.before({honest.tensors, tensors});
    if (honest.prepare) honest.prepare(tensors, scratch);
    honest.run(tensors, scratch);
    if (tampering.after) tampering.after({honest.tensors, tensors});
  };
  kernel.prepare = nullptr;
  return kernel;
}

}  // namespace dnnbench::zoo
