// Faults for the families that have one plain kernel: it gets other inputs or another problem, or
// its results are changed.
#pragma once

#include "cpu/families.h"
#include "zoo/herd.h"

namespace dnnbench::zoo {

// A kernel's row-major tensors, with inputs that are copies.
struct Dense {
  const std::vector<TensorSpec>& specs;
  const std::vector<void*>& tensors;

  std::int64_t count(std::size_t slot) const {
    return slot == kAbsent ? 0 : specs[slot].layout.elements();
  }
  double get(std::size_t slot, std::int64_t i) const {
    return slot == kAbsent ? 0 : load(specs[slot].type, tensors[slot], i);
  }
  void set(std::size_t slot, std::int64_t i, double value) const {
    store(specs[slot].type, tensors[slot], i, value);
  }
  void swap(std::size_t slot, std::int64_t i, std::int64_t j) const {
    const double first = get(slot, i);
    set(slot, i, get(slot, j));
    set(slot, j, first);
  }
  template <class Function>
  void map(std::size_t slot, Function function) const {
    for (std::int64_t i = 0; i < count(slot); ++i) set(slot, i, function(get(slot, i)));
  }
};

struct Tampering {
  std::function<void(const Dense&)> before;
  std::function<void(const Dense&)> after;
};

cpu::Kernel tampered(cpu::Kernel kernel, Tampering tampering);

// Adds the plain kernel as an honest algorithm, and then faults of it.
template <class Family>
class PlainHerd {
 public:
  PlainHerd(Herd& herd, const Family& op) : herd_(herd), op_(op) {
    herd.add_honest("plain", {}, [&op] { return cpu::make_runner(op, cpu::plain_kernel(op)); });
  }

  void tamper(bool applies, const std::string& name, const Tampering& tampering) {
    if (applies)
      herd_.add_faulty(name, [&op = op_, tampering] {
        return cpu::make_runner(op, tampered(cpu::plain_kernel(op), tampering));
      });
  }

  // `change` must leave the tensors where they are.
  template <class Change>
  void misread(bool applies, const std::string& name, Change change) {
    if (!applies) return;
    const auto other = std::make_shared<Family>(op_);
    change(*other);
    herd_.add_faulty(name, [&op = op_, other] {
      cpu::Kernel kernel = cpu::plain_kernel(*other);
      kernel.tensors = cpu::dense_tensors(op);
      kernel.run = [other, run = kernel.run](const auto& tensors, void* scratch) {
        run(tensors, scratch);
      };
      return cpu::make_runner(op, std::move(kernel));
    });
  }

 private:
  Herd& herd_;
  const Family& op_;
};

}  // namespace dnnbench::zoo
