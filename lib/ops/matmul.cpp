#include "ops/matmul.h"

#include <algorithm>

#include "ops/fuzzing.h"

namespace dnnbench {
namespace {

constexpr std::array kLeadingKeys{"lda", "ldb", "ldd"};

}  // namespace

const Strings& Matmul::passes() {
  static const Strings names{"fwd"};
  return names;
}

OperatorPtr Matmul::parse(Fields& fields) {
  auto matmul = std::make_shared<Matmul>();
  matmul->batch = fields.size('b').value_or(1);
  matmul->m = fields.required_size('m', "rows");
  matmul->n = fields.required_size('n', "columns");
  matmul->k = fields.required_size('k', "terms per sum");
  matmul->types = fields.precision();
  fields.pass(passes());
  matmul->transpose_a = fields.flag("ta");
  matmul->transpose_b = fields.flag("tb");
  matmul->post = Post::parse(fields.value("post"));
  const std::array given{fields.value(kLeadingKeys[kA]), fields.value(kLeadingKeys[kB]),
                         fields.value(kLeadingKeys[kD])};
  fields.finish();
  for (const Tensor which : {kA, kB, kD}) {
    const std::int64_t length = matmul->row_length(which);
    const std::int64_t leading = parse_integer(given[which].value_or(std::to_string(length)),
                                               kLeadingKeys[which], 1, kLargestExtent);
    if (leading < length) {
      throw InputError("{}={} is less than the {} elements of a stored row of {}",
                       kLeadingKeys[which], leading, length, "abd"[which]);
    }
    matmul->padding[which] = leading - length;
  }
  matmul->tensors();  // Rejects sizes that overflow.
  return matmul;
}

std::string Matmul::spec() const {
  std::string text =
      fmt::format("b{}m{}n{}k{},{},fwd{}{}", batch, m, n, k, dnnbench::to_string(types),
                  transpose_a ? ",ta" : "", transpose_b ? ",tb" : "");
  for (const Tensor which : {kA, kB, kD}) {
    if (padding[which] > 0) text += fmt::format(",{}={}", kLeadingKeys[which], leading(which));
  }
  return text + post.attribute();
}

Dims Matmul::shape(Tensor which) const { return {batch, which == kB ? k : m, which == kA ? k : n}; }

Layout Matmul::layout(Tensor which) const {
  Dims padded = shape(which);
  padded[is_transposed(which) ? 1 : 2] = leading(which);
  return {shape(which), Layout::dense(padded, "brc", is_transposed(which) ? "bcr" : "brc").strides};
}

std::vector<TensorSpec> Matmul::tensors() const {
  return with_post_tensors({{"a", Role::input, types.input, "bmk", layout(kA)},
                            {"b", Role::input, types.input, "bkn", layout(kB)},
                            {"d", Role::output, types.output, "bmn", layout(kD)}},
                           kD, 2);
}

double Matmul::flops() const {
  return 2.0 * static_cast<double>(batch * m * n) * static_cast<double>(k);
}

Contraction Matmul::contraction() const {
  return {.data = {kA, 2},
          .weights = {kB, 1},
          .output = kD,
          .bias_axis = 2,
          .terms = k,
          .mean_terms = static_cast<double>(k),
          .fewest_operands = batch * std::min(m, n) * k,
          .slices = k};
}

GemmView Matmul::as_gemm() const {
  if (std::max({batch, m, n, k, leading(kA), leading(kB), leading(kD)}) > INT32_MAX)
    throw Unsupported("BLAS has 32-bit sizes");
  const auto view = [&](Tensor which) {
    return MatrixView{which, is_transposed(which), leading(which), layout(which).strides[0]};
  };
  // A row-major product is the column-major product of its operands in the other order.
  return {batch, n, m, k, view(kB), view(kA), view(kD)};
}

std::string Matmul::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  Matmul matmul;
  matmul.batch = dice.chance(35) ? dice.edge_size(7) : 1;
  matmul.m = dice.edge_size(200);
  matmul.n = dice.edge_size(200);
  matmul.k = dice.chance(10) ? dice.between(200, 3000) : dice.edge_size(300);
  matmul.transpose_a = dice.chance(30);
  matmul.transpose_b = dice.chance(40);
  for (std::int64_t& extra : matmul.padding) extra = dice.chance(20) ? dice.edge_size(40) : 0;
  std::string text = matmul.spec();
  return text.erase(text.find(",f32"), 4) + random_product_attributes(dice);
}

std::vector<std::string> Matmul::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Matmul::transpose_a);
  shrinker.reset(&Matmul::transpose_b);
  for (const auto size : {&Matmul::batch, &Matmul::m, &Matmul::n, &Matmul::k})
    shrinker.shrink(size);
  for (const Tensor which : {kA, kB, kD})
    shrinker.shrink(padding[which], 0,
                    [&](Matmul& other, std::int64_t less) { other.padding[which] = less; });
  return shrinker.take();
}

}  // namespace dnnbench
