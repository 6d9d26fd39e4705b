#include "ops/formula.h"

#include "core/parallel.h"

namespace dnnbench {

std::size_t TensorList::add(TensorSpec spec) {
  specs.push_back(std::move(spec));
  return specs.size() - 1;
}

std::size_t TensorList::input(std::string name, TensorSpec like, bool known_to_prepare) {
  return add({std::move(name), Role::input, like.type, std::move(like.axes), std::move(like.layout),
              known_to_prepare});
}

std::size_t TensorList::output(std::string name, TensorSpec like) {
  return add(
      {std::move(name), Role::output, like.type, std::move(like.axes), std::move(like.layout)});
}

std::size_t TensorList::dropout(double rate) {
  const std::size_t position = add(fixed_input("dropout", DataType::f64, "i", {rate}));
  add({"seed", Role::input, DataType::i32, "i", Layout::row_major({1}), true});
  return position;
}

void spread(Values& values, double radius, double centre) {
  values.fill.unit = static_cast<float>(radius);
  values.fill.offset = static_cast<float>(centre);
}

void reshape_values(Values& values, std::int64_t count,
                    const std::function<double(double, std::int64_t)>& function) {
  std::vector<double> given(static_cast<std::size_t>(count));
  Values{DataType::f64, {values.fill.key}}.write(given.data(), DataType::f64,
                                                 Layout::row_major({count}));
  parallel_ranges(count, 1 << 14, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      given.begin()[i] = round_to(values.type, function(given.begin()[i], i));
  });
  values.given = std::make_shared<const std::vector<double>>(std::move(given));
}

std::int64_t outlier_position(std::int64_t group, std::int64_t members) {
  if (group % 4 < 2) return group % 4 == 0 ? members - 1 : 0;
  return random_bits(0, group) % members;
}

TensorSpec fixed_input(std::string name, DataType type, std::string axis,
                       std::vector<double> values) {
  Layout layout = Layout::row_major({std::ssize(values)});
  return {std::move(name),
          Role::input,
          type,
          std::move(axis),
          std::move(layout),
          true,
          std::make_shared<const std::vector<double>>(std::move(values))};
}

Dropout Dropout::of(const Inputs& inputs, std::size_t position) {
  if (position == kAbsent) return {};
  return {inputs[position].at(0),
          static_cast<std::uint64_t>(static_cast<std::int64_t>(inputs[position + 1].at(0)))};
}

Dropout Dropout::of(const std::vector<void*>& tensors, std::size_t position) {
  if (position == kAbsent) return {};
  return {*static_cast<const double*>(tensors[position]),
          static_cast<std::uint64_t>(*static_cast<const std::int32_t*>(tensors[position + 1]))};
}

void Dropout::draw_seed(Inputs& inputs, std::size_t position) {
  if (position != kAbsent) spread(inputs[position + 1], 1 << 22, 1 << 22);
}

}  // namespace dnnbench
