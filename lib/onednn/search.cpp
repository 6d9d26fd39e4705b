#include "onednn/search.h"

#include <algorithm>
#include <map>

namespace dnnbench::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

memory::data_type onednn_type(DataType type) {
  using Type = memory::data_type;
#if DNNL_VERSION_MINOR >= 4
  if (is_fp8(type)) return type == DataType::f8e4m3 ? Type::f8_e4m3 : Type::f8_e5m2;
#else
  if (is_fp8(type)) throw Unsupported("fp8 needs oneDNN 3.4");
#endif
  if (is_integer(type)) return type == DataType::i8 ? Type::s8 : Type::s32;
  return std::array{Type::f64, Type::f32, Type::f16, Type::bf16}.at(static_cast<std::size_t>(type));
}

// The instructions that oneDNN needs for a type and may not use here; empty if it may.
std::string_view missing_instructions([[maybe_unused]] DataType type) {
#ifdef __x86_64__
  const auto has = [usable = static_cast<unsigned>(dnnl_get_effective_cpu_isa())](unsigned isa) {
    return (usable & isa) == isa;
  };
  const bool converts = has(dnnl_cpu_isa_avx2_vnni_2);
  if (type == DataType::i8 && !has(dnnl_cpu_isa_avx2_vnni) && !has(dnnl_cpu_isa_avx512_core_vnni))
    return "AVX-VNNI or AVX512-VNNI";
  if (type == DataType::bf16 && !converts && !has(dnnl_cpu_isa_avx512_core))
    return "AVX-512 or AVX-NE-CONVERT";
  if (type == DataType::f16 && !converts && !has(dnnl_cpu_isa_avx512_core_fp16))
    return "AVX512-FP16 or AVX-NE-CONVERT";
  if (is_fp8(type) && !has(dnnl_cpu_isa_avx512_core_fp16))
    return "AVX512-FP16 with AMX, or AVX10.2";
#endif
  return {};
}

[[noreturn]] void refuse(DataType type) {
  if (type == DataType::f64) throw Unsupported("oneDNN has no f64 on a CPU");
  if (const std::string_view missing = missing_instructions(type); !missing.empty())
    throw Unsupported("{} needs {}, which oneDNN does not find on this CPU", name(type), missing);
  throw Unsupported("oneDNN has no implementation of this {} problem on this CPU", name(type));
}

bool is_reference(const Candidate& candidate) {
  return candidate.name.find("ref:") != std::string::npos || candidate.name.starts_with("ref_");
}

}  // namespace

memory::desc describe_tensor(const TensorSpec& spec) {
  const Layout& layout = spec.layout;
  if (layout.block == 1) return {layout.shape, onednn_type(spec.type), layout.strides};
  const auto tags = layout.block == 4 ? std::array{Tag::aBc4b, Tag::aBcd4b, Tag::aBcde4b}
                                      : std::array{static_cast<Tag>(dnnl_aBc32b), Tag::aBcd32b,
                                                   static_cast<Tag>(dnnl_aBcde32b)};
  return {layout.shape, onednn_type(spec.type), tags.at(layout.shape.size() - 3)};
}

memory::desc in_any_layout(const memory::desc& stored) {
  return {stored.get_dims(), stored.get_data_type(), Tag::any};
}

dnnl::primitive_attr base_attributes(const Operator& op) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(op.types.tf32 ? dnnl::fpmath_mode::tf32 : dnnl::fpmath_mode::strict);
  return attributes;
}

dnnl::primitive_desc copy_of(const dnnl::primitive_desc_base& description) {
  dnnl::primitive_desc own;
  if (!description) return own;
  dnnl_primitive_desc_t copy = nullptr;
  dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&copy, description.get()),
                          "could not copy a descriptor");
  own.reset(copy);
  return own;
}

Search::Search(const Operator& op, Arguments arguments, Staging staging)
    : op_(op), arguments_(std::move(arguments)), staging_(std::move(staging)) {
  // Without them its i8 kernels saturate pairs of products in 16 bits, as its manual says.
  if (!missing_instructions(op.types.input).empty()) refuse(op.types.input);
  if (is_fp8(op.types.output) && !op.is_memory_bound())
    throw Unsupported("oneDNN's fp8 outputs overflow where these saturate; try out=bf16");
}

void Search::add_all(dnnl::primitive_desc first, bool recommended) {
  std::map<std::string, int> seen;
  for (bool more = static_cast<bool>(first); more; more = first.next_impl()) {
    const bool reorders = std::ranges::any_of(arguments_, [&](const Argument& argument) {
      return argument.names_reorder &&
             first.query_md(dnnl::query::exec_arg_md, argument.id) != argument.stored;
    });
    std::string name = first.impl_info_str() + std::string(reorders ? "+reorder" : "");
    // Some implementations share a name, and oneDNN tells them apart by nothing but order.
    if (const int repeat = ++seen[name]; repeat > 1) name += fmt::format(".{}", repeat);
    if (std::ranges::count(candidates_, name, &Candidate::name) == 0)
      add(std::move(name), first, recommended);
  }
}

void Search::add(std::string name, const dnnl::primitive_desc& description, bool recommended) {
  Candidate& candidate = candidates_.emplace_back();
  candidate.name = std::move(name);
  candidate.recommended = recommended;
  candidate.deterministic = true;  // On the CPU, for a fixed number of threads.
  if (op_.types.tf32 && candidate.name.find("amx") != std::string::npos)
    candidate.arithmetic.operands = Operands::tf32;
  const auto names = [&](std::string_view word) {
    return candidate.name.find(word) != std::string::npos;
  };
  candidate.arithmetic.saturates_pairs =
      op_.types.input == DataType::i8 && !op_.is_memory_bound() && !names("vnni") &&
      !names("amx") && !names("avx10") && (names("avx") || names("sse"));
  candidate.arithmetic.narrow_range =
      is_fp8(op_.types.output);  // It overflows instead of saturating.
  candidate.build = [own = copy_of(description), arguments = arguments_, staging = staging_,
                     first_own = op_.tensors().size()] {
    return make_runner(own, arguments, staging, first_own);
  };
}

std::vector<Candidate> Search::take() {
  if (candidates_.empty()) refuse(op_.types.input);
  // Its reference code can be a hundred times slower than anything else.
  if (!std::ranges::all_of(candidates_, is_reference)) {
    for (Candidate& candidate : candidates_)
      candidate.keyword = is_reference(candidate) ? "ref" : "";
  }
  return std::move(candidates_);
}

}  // namespace dnnbench::onednn
