#include "ops/softmax.h"

#include "ops/fuzzing.h"

namespace dnnbench {

OperatorPtr Softmax::parse(Fields& fields) {
  auto softmax = std::make_shared<Softmax>();
  softmax->rows = fields.batch('n');
  softmax->columns = fields.required_size('c', "columns");
  softmax->types = fields.float_precision();
  softmax->backward = fields.pass(passes()) == 1;
  softmax->log = fields.flag("log");
  fields.finish();
  softmax->tensors();  // Rejects sizes that overflow.
  return softmax;
}

std::string Softmax::spec() const {
  return fmt::format("n{}c{},{},{}{}", rows, columns, dnnbench::to_string(types),
                     passes()[backward ? 1 : 0], log ? ",log" : "");
}

std::vector<TensorSpec> Softmax::tensors() const {
  const TensorSpec matrix{"", Role::input, types.input, "nc", Layout::row_major({rows, columns})};
  return unary_tensors(matrix, matrix, backward);
}

std::vector<Scenario> Softmax::scenarios() const {
  const auto around = [](double centre, double radius) {
    return [=](Inputs& inputs) { spread(inputs[kX], radius, centre); };
  };
  // Only the whole row's own maximum keeps these in range, and each sum is one term.
  const auto spiked = [count = rows * columns, width = columns](Inputs& inputs) {
    reshape_values(inputs[kX], count, [=](double uniform, std::int64_t i) {
      const std::int64_t row = i / width;
      return 2 * uniform +
             static_cast<double>(i % width == outlier_position(row, width) ? 150 : 0) -
             120.0 * static_cast<double>(row % 3);
    });
  };
  return {{"spiked", spiked, true},
          {"low", around(-120, 2), true},
          {"high", around(120, 2), true},
          {"peaked", around(0, 30)},
          {"real", around(0, 2)}};
}

std::string Softmax::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  std::string text = fmt::format("n{}", dice.edge_size(70));
  text += fmt::format("c{},", dice.chance(15) ? dice.between(300, 5000) : dice.edge_size(300));
  text += dice.pick(passes());
  text += random_float_type(dice);
  return text + dice.pick({"", ",log"});
}

std::vector<std::string> Softmax::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Softmax::log);
  shrinker.shrink(&Softmax::rows);
  shrinker.shrink(&Softmax::columns);
  return shrinker.take();
}

}  // namespace dnnbench
