// Honest look-alikes of real hardware, and each of them again with planted faults. Ids are
// HONEST or HONEST+FAULT. `dnncheck selftest` runs them through the ordinary path.
#include <algorithm>

#include "cpu/conv_kernel.h"
#include "cpu/winograd_matrices.h"
#include "zoo/emulated_conv.h"
#include "zoo/faults.h"

namespace dnnbench::zoo {
namespace {

struct Honest {
  std::string name;
  Arithmetic arithmetic;
  MakeRunner make;
};

MakeRunner lowered(const Emulation& emulation) {
  return [emulation](const Conv& conv) { return lowered_runner(conv, emulation); };
}

Honest real_direct() {
  return {"direct", {}, [](const Conv& conv) {
            return cpu::make_runner(conv, cpu::direct_kernel(conv));
          }};
}

std::vector<Honest> direct_algorithms(const Precision& precision) {
  const Arithmetic cores{.tensor_cores = true};
  if (precision.input == DataType::f64) return {real_direct()};
  if (precision.tf32) {
    const Arithmetic tf32{.operands = Operands::tf32, .tensor_cores = true};
    return {
        {"tf32-nearest", tf32, lowered({.operands = Operands::tf32, .block = 8})},
        {"tf32-truncated", tf32,
         lowered({.operands = Operands::tf32,
                  .truncate_operands = true,
                  .block = 4,
                  .fraction_bits = 24})},
        {"tf32-split-k", tf32, lowered({.operands = Operands::tf32, .block = 8, .splits = 16})}};
  }
  std::vector<Honest> all{real_direct(), {"split-k", {}, lowered({.splits = 32})}};
  if (size_of(precision.input) == 2) {
    all.push_back({"hopper-cores", cores, lowered({.block = 16})});
    all.push_back({"ampere-cores", cores, lowered({.block = 8, .fraction_bits = 24})});
  }
  if (precision.input == DataType::f16)
    all.push_back({"volta-cores", cores, lowered({.block = 4, .fraction_bits = 23})});
  return all;
}

std::vector<Honest> narrow_algorithms(DataType type) {
  std::vector<Honest> all{
      {"narrow-split-k",
       {.tensor_cores = true, .narrow_partial_sums = 8},
       lowered({.block = 16, .splits = 8, .partial = type})},
      {"narrow-atomics",
       {.tensor_cores = true, .narrow_partial_sums = 32},
       lowered({.block = 16, .splits = 32, .partial = type, .partial_in_place = true})}};
  if (type == DataType::f16) {
    all.push_back({"narrow-fma", {.narrow_accumulator = true}, lowered({.accumulator = type})});
    all.push_back({"narrow-cores",
                   {.tensor_cores = true, .narrow_accumulator = true},
                   lowered({.block = 16, .accumulator = type})});
  }
  return all;
}

void add_transform_algorithms(std::vector<Honest>& all, const Conv& conv) {
  const bool half = conv.types.input == DataType::f16;
  const bool in_f32 = half || (conv.types.input == DataType::f32 && !conv.types.tf32);
  for (const int outputs : {2, 4}) {
    if (!cpu::has_winograd_shape(conv)) break;
    const Transform transform = outputs == 2 ? Transform::winograd2 : Transform::winograd4;
    if (in_f32) {
      all.push_back({fmt::format("winograd{}", outputs),
                     {.transform = transform},
                     [outputs](const Conv& same) {
                       return cpu::make_runner(same, cpu::winograd_kernel(same, outputs));
                     }});
    }
    if (half || conv.types.tf32) {
      all.push_back({fmt::format("short-winograd{}", outputs),
                     {.tensor_cores = true, .transform = transform, .narrow_transform = true},
                     [outputs, half](const Conv& same) {
                       return short_winograd_runner(same, outputs,
                                                    half ? Operands::f16 : Operands::tf32);
                     }});
    }
  }
  const auto plain = [](const ConvAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.image <= 128;
  };
  if (in_f32 && conv.rank == 2 && std::ranges::all_of(conv.axes, plain))
    all.push_back({"fft", {.transform = Transform::fft}, fft_runner});
}

// Algorithms that compute more loosely than `direct`, whose declaration they borrow.
std::vector<std::pair<std::string, MakeRunner>> impostors(const Precision& precision) {
  if (precision.input == DataType::f64) return {{"f32-for-f64", lowered({})}};
  if (precision.input == DataType::f16) {
    return {{"f16-accumulation.0", lowered({.accumulator = DataType::f16})},
            {"f16-accumulation.1", lowered({.block = 16, .accumulator = DataType::f16})}};
  }
  if (precision.input == DataType::bf16) return {};
  return {{"tf32-for-f32.0", lowered({.operands = Operands::tf32, .block = 8})},
          {"tf32-for-f32.1",
           lowered({.operands = Operands::tf32, .truncate_operands = true, .block = 8})},
          {"bf16-for-f32", lowered({.operands = Operands::bf16})}};
}

class Zoo final : public Backend {
 public:
  explicit Zoo(std::uint64_t seed) : seed_(seed) {}

  std::string name() const override { return "zoo"; }
  Device* device() override { return &host_device(); }
  std::vector<LibraryInfo> libraries() const override { return {}; }

  std::vector<Candidate> offer(const Operator& op) override {
    const auto* conv = dynamic_cast<const Conv*>(&op);
    if (conv == nullptr) return {};
    const bool narrow = size_of(conv->types.accumulator) == 2;
    std::vector<Honest> algorithms =
        narrow ? narrow_algorithms(conv->types.accumulator) : direct_algorithms(conv->types);
    if (!narrow) add_transform_algorithms(algorithms, *conv);
    std::vector<Candidate> candidates;
    for (const Honest& honest : algorithms) add_with_faults(candidates, *conv, honest);
    return candidates;
  }

 private:
  void add_with_faults(std::vector<Candidate>& candidates, const Conv& conv,
                       const Honest& honest) const {
    const auto add = [&](const std::string& fault, const MakeRunner& make) -> Candidate& {
      return candidates.emplace_back(
          Candidate{.name = fault.empty() ? honest.name : honest.name + "+" + fault,
                    .arithmetic = honest.arithmetic,
                    .deterministic = true,
                    .recommended = fault.empty(),
                    .build = [&conv, make] { return make(conv); }});
    };
    add("", honest.make);
    std::vector<Fault> faults = numerical_faults(conv);
    if (honest.name == "direct") {
      for (const auto& [fault, make] : impostors(conv.types)) add(fault, make);
      std::ranges::move(conduct_faults(), std::back_inserter(faults));
    }
    for (const Fault& fault : faults) {
      // Sites differ from problem to problem, yet a rerun finds the same one.
      std::uint64_t key = derive_key(seed_, 4);
      for (const char letter : conv.spec() + honest.name + fault.name)
        key = derive_key(key, letter);
      add(fault.name, [fault, key, make = honest.make](const Conv& same) {
        return plant(same, make, fault, key);
      }).keyword = fault.on_request ? fault.name : "";
    }
  }

  std::uint64_t seed_;
};

}  // namespace
}  // namespace dnnbench::zoo

dnnbench::Backend* dnnbench::dnnbench_create_backend(const std::string&,
                                                     const BackendOptions& options) {
  return new zoo::Zoo(options.seed);
}
