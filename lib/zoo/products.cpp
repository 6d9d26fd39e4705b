// The zoo's convolutions and matrix products.
#include <algorithm>

#include "cpu/conv_kernel.h"
#include "cpu/families.h"
#include "cpu/winograd_matrices.h"
#include "zoo/emulated_product.h"
#include "zoo/herd.h"

namespace dnnbench::zoo {
namespace {

constexpr Emulation kFp8Cores{.block = 32, .fraction_bits = 13};

struct Honest {
  std::string name;
  Arithmetic arithmetic;
  MakeRunner make;
};

MakeRunner lowered(const Emulation& emulation) {
  return [emulation](const Product& op) { return lowered_runner(op, emulation); };
}

MakeRunner of_conv(std::function<std::unique_ptr<Runner>(const Conv&)> make) {
  return
      [make = std::move(make)](const Product& op) { return make(dynamic_cast<const Conv&>(op)); };
}

Honest real_direct() {
  return {"direct", {}, [](const Product& op) {
            const auto* conv = dynamic_cast<const Conv*>(&op);
            return conv != nullptr ? cpu::make_runner(*conv, cpu::direct_kernel(*conv))
                                   : cpu::matmul_runner(op);
          }};
}

std::vector<Honest> direct_algorithms(const Precision& precision) {
  const Arithmetic cores{.tensor_cores = true};
  if (precision.input == DataType::f64 || precision.input == DataType::i8) return {real_direct()};
  if (precision.fast)
    return {{"fp8-fast", {.tensor_cores = true, .fast_accumulation = true}, lowered(kFp8Cores)}};
  if (is_fp8(precision.input))
    return {real_direct(),
            {"fp8-cores", cores, lowered({.block = 32, .fraction_bits = 13, .run = 128})}};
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
                     of_conv([outputs](const Conv& same) {
                       return cpu::make_runner(same, cpu::winograd_kernel(same, outputs));
                     })});
    }
    if (half || conv.types.tf32) {
      all.push_back({fmt::format("short-winograd{}", outputs),
                     {.tensor_cores = true, .transform = transform, .narrow_transform = true},
                     of_conv([outputs, half](const Conv& same) {
                       return short_winograd_runner(same, outputs,
                                                    half ? Operands::f16 : Operands::tf32);
                     })});
    }
  }
  const auto plain = [](const ConvAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.image <= 128;
  };
  if (in_f32 && conv.rank == 2 && std::ranges::all_of(conv.axes, plain))
    all.push_back({"fft", {.transform = Transform::fft}, of_conv(fft_runner)});
}

// Algorithms that compute more loosely than `direct`, whose declaration they borrow.
std::vector<std::pair<std::string, MakeRunner>> impostors(const Precision& precision) {
  if (precision.input == DataType::f64) return {{"f32-for-f64", lowered({})}};
  if (precision.input == DataType::f16) {
    return {{"f16-accumulation.0", lowered({.accumulator = DataType::f16})},
            {"f16-accumulation.1", lowered({.block = 16, .accumulator = DataType::f16})}};
  }
  if (precision.input != DataType::f32) return {};
  return {{"tf32-for-f32.0", lowered({.operands = Operands::tf32, .block = 8})},
          {"tf32-for-f32.1",
           lowered({.operands = Operands::tf32, .truncate_operands = true, .block = 8})},
          {"bf16-for-f32", lowered({.operands = Operands::bf16})}};
}

}  // namespace

void populate(Herd& herd, const Product& op) {
  const bool narrow = size_of(op.types.accumulator) == 2;
  std::vector<Honest> algorithms =
      narrow ? narrow_algorithms(op.types.accumulator) : direct_algorithms(op.types);
  if (const auto* conv = dynamic_cast<const Conv*>(&op); conv != nullptr && !narrow)
    add_transform_algorithms(algorithms, *conv);
  const auto whole = [&op](const MakeRunner& make) {
    return [&op, make] { return cpu::fused_runner(op, make); };
  };
  for (const Honest& honest : algorithms) {
    herd.add_honest(honest.name, honest.arithmetic, whole(honest.make));
    std::vector<Fault> faults = product_faults(op);
    if (honest.name == "direct") {
      for (const auto& [fault, make] : impostors(op.types)) herd.add_faulty(fault, whole(make));
      std::ranges::move(conduct_faults(), std::back_inserter(faults));
    }
    for (const Fault& fault : faults) {
      herd.add_faulty(fault.name, [&op, fault, key = herd.key_for(fault.name),
                                   make = honest.make] { return plant(op, make, fault, key); })
          .keyword = fault.on_request ? fault.name : "";
    }
  }
}

}  // namespace dnnbench::zoo
