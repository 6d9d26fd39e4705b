#include "ops/problem.h"

#include <algorithm>
#include <cctype>

#include "core/fill.h"
#include "ops/all.h"

namespace dnnbench {

namespace {

template <class Op>
Family family_of(std::string example) {
  return {std::string(Op().family()), std::move(example), Op::parse, Op::passes, Op::random_spec};
}

template <NormKind Kind>
Family norm_family(std::string name, std::string example) {
  return {std::move(name), std::move(example),
          [](Fields& fields) { return Norm::parse(fields, Kind); }, Norm::passes,
          [](std::uint64_t seed) { return Norm::random_spec(seed, Kind); }};
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      family_of<Conv>("n32c64h56w56k64r3s3p1,f16,nhwc"),
      family_of<Matmul>("m512n1024k768,bf16,tb,post=bias+gelu"),
      family_of<Attention>("b2h8q512d64,bf16,causal"),
      norm_family<NormKind::batch>("batchnorm", "n32c64h56,nhwc,post=add+relu"),
      norm_family<NormKind::layer>("layernorm", "n4096c768,bwd"),
      norm_family<NormKind::rms>("rmsnorm", "n2048c4096,bf16,no-bias"),
      family_of<Pool>("n32c64h112r3p1u2,max"),
      family_of<Lrn>("n32c96h55,size=5"),
      family_of<Softmax>("n512c32000,log"),
      family_of<Activation>("n32c64h56,post=gelu"),
      family_of<Rnn>("t32n16i256h256l3,lstm,bidir,train"),
      family_of<Ctc>("t128n8c27l32,lengths=ragged"),
      family_of<Conversion>("n32c64h56,to=nhwc,out=f16"),
  };
  return all;
}

const Family& find_family(std::string_view name) {
  Strings names;
  for (const Family& family : families()) {
    if (family.name == lower_case(name)) return family;
    names.push_back(family.name);
  }
  throw InputError("unknown family {}; {} (a line looks like '{} {}')", quote(name),
                   suggest(name, names), names.front(), families().front().example);
}

Problem parse_problem(const Family& family, std::string_view spec, const Overrides& overrides) {
  Fields fields(spec, overrides);
  Problem problem;
  problem.name = fields.value("name").value_or("");
  if (std::ranges::any_of(problem.name,
                          [](unsigned char letter) { return std::iscntrl(letter) != 0; })) {
    throw InputError("the name {} has a control character", quote(problem.name));
  }
  problem.count = parse_integer(fields.value("count").value_or("1"), "count", 1, kLargestCount);
  problem.op = family.parse(fields);
  return problem;
}

Problem parse_problem(std::string_view line, const Overrides& overrides) {
  line = trim(line);
  const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
  return parse_problem(find_family(line.substr(0, blank)), line.substr(blank), overrides);
}

Problem random_problem(const Family& family, std::uint64_t seed, std::int64_t index,
                       const Overrides& overrides) {
  const std::uint64_t key = derive_key(derive_key(seed, 0), index);
  for (int attempt = 0;; ++attempt) {
    try {
      return parse_problem(family, family.random_spec(derive_key(key, attempt)), overrides);
    } catch (const Inapplicable&) {
      throw;
    } catch (const InputError&) {
      if (attempt == 100'000) throw;  // Only an invalid override fails this often.
    }
  }
}

}  // namespace dnnbench
