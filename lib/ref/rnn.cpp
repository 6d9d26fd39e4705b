// A worst-case bound would grow exponentially with the steps, although real errors die out. So the
// equations run again with noise of the modelled size at every rounding, and the differences give
// the deviation of each result.
#include <numeric>
#include <utility>

#include "ops/rnn_math.h"
#include "ref/formulas.h"

namespace dnnbench {
namespace {

// Enough noisy samples of the smallest output for its deviation to be near the truth.
constexpr std::int64_t kLeastSamples = 48;

std::vector<Memory> run(const Rnn& op, const Assignment& task, std::vector<Memory> tensors,
                        const Dropout& dropout, RnnRounding<double> rounding) {
  std::vector<void*> addresses;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (task.specs[i].role == Role::output)
      tensors[i] = allocate_scratch(task.specs[i].layout.elements() * size_of(DataType::f64));
    addresses.push_back(tensors[i].get());
  }
  RnnMath<double> math(op, std::move(rounding));
  math.forward(addresses, dropout);
  if (op.pass == RnnPass::backward) math.backward(addresses);
  return tensors;
}

RnnRounding<double> noise(const Rnn& op, const Roundoffs& errors, std::uint64_t key) {
  // Adds relative |value| + absolute, with a random sign. Zeros are exact, and stay so.
  const auto disturb = [key, draws = std::make_shared<std::int64_t>()](
                           std::span<double> values, double relative, double absolute) {
    const std::int64_t first = std::exchange(*draws, *draws + std::ssize(values));
    vectorized([=, count = static_cast<std::uint32_t>(values.size())](auto) {
      double* __restrict const data = values.data();
#pragma omp simd
      for (std::uint32_t i = 0; i < count; ++i) {
        const double size = relative * std::abs(data[i]) + (data[i] != 0 ? absolute : 0);
        const auto bit =
            static_cast<std::int32_t>(random_bits(key, static_cast<std::uint32_t>(first) + i) & 1);
        data[i] += (2 * bit - 1) * size;
      }
    });
  };
  RnnRounding<double> rounding;
  rounding.product = [=](std::span<double> values, std::int64_t terms) {
    const double squares = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
    const double summing = errors.sum(terms) + 1.5 * errors.operands;
    disturb(values, summing + errors.stored / 2,
            summing * std::sqrt(squares / static_cast<double>(values.size())) + errors.storing(0));
  };
  rounding.kept = [=](std::span<double> values, bool function) {
    disturb(values, errors.compute + errors.stored / 2,
            (function ? errors.functions / 4 + errors.stored / 8 : 0) + errors.storing(0) / 2);
  };
  rounding.flip_within =
      kSigmas * (errors.sum(op.input + 2 * op.hidden) + errors.operands + errors.stored / 2);
  return rounding;
}

// Few samples may by chance put an element's own deviation too low, so it is at least that of its
// row, its column and the tensor.
void settle_slack(const BoundedTensor& tensor, const Layout& layout, std::int64_t runs,
                  double systematic) {
  auto* const slack = as<double>(tensor.slack);
  const std::int64_t width = layout.shape.back();
  const std::int64_t rows = layout.elements() / width;
  std::vector<double> columns(static_cast<std::size_t>(width));
  for (std::int64_t row = 0; row < rows; ++row)
    std::ranges::transform(
        columns, std::span(slack + row * width, columns.size()), columns.begin(),
        [rows](double mean, double one) { return mean + one / static_cast<double>(rows); });
  const double of_tensor = std::reduce(columns.begin(), columns.end()) / static_cast<double>(width);
  for (std::int64_t first = 0; first < rows * width; first += width) {
    const double of_row =
        std::reduce(slack + first, slack + first + width) / static_cast<double>(width);
    for (std::int64_t i = first; i < first + width; ++i) {
      const double variance = std::max({slack[i], of_row, columns.begin()[i - first], of_tensor}) /
                              static_cast<double>(runs);
      slack[i] =
          kSigmas * std::sqrt(variance) + systematic * std::abs(as<double>(tensor.values)[i]);
    }
  }
}

// The slack comes from a few sampled masks, whose effects have heavy tails. Saturation also shrinks
// their mean, and `shift` is how far they moved along the values. `sequence` says that the tensor
// has an element for each draw of the mask.
void allow_any_mask(const Rnn& op, const TensorSpec& spec, bool sequence, double rate, double shift,
                    BoundedTensor& tensor) {
  const std::span slack(as<double>(tensor.slack), static_cast<std::size_t>(spec.layout.elements()));
  const double* const values = as<double>(tensor.values);
  const double variance =
      std::inner_product(slack.begin(), slack.end(), slack.begin(), 0.0) / (kSigmas * kSigmas);
  const double squares = std::inner_product(values, values + slack.size(), values, 0.0);
  // With few draws the effects are too rare to sample, and dead units have none.
  const bool sampled =
      static_cast<double>(op.steps * op.batch * op.state()) * rate * (1 - rate) >= 20;
  const bool shows = sequence && squares > 0 && variance > 1e-3 * squares;
  for (double& one : slack) one = sampled ? 2 * one : kAnyFinite;
  const std::int64_t alike = sequence ? spec.layout.shape.back() : spec.layout.elements();
  tensor.noise = {0.03 + 2 * std::abs(shift) / std::max(squares, 1e-300),
                  3.5 * std::sqrt(static_cast<double>(alike)), sampled && shows ? 0.05 : 0};
  if (!sampled) tensor.noise = {};
}

void mark_padding(const Rnn& op, const BoundedTensor& sequence, std::int64_t width, double slack) {
  for (std::int64_t row = 0; row < op.steps * op.batch; ++row) {
    if (row / op.batch >= op.length(row % op.batch))
      std::fill_n(as<double>(sequence.slack) + row * width, width, slack);
  }
}

}  // namespace

BoundedTensors bounded_outputs(const Rnn& op, const Assignment& task) {
  const Rnn::Slots at = op.slots();
  std::vector<Memory> inputs(task.specs.size());
  std::int64_t smallest = kLeastSamples;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (task.specs[i].role == Role::input) inputs[i] = task.input(i);
    if (task.specs[i].role == Role::output)
      smallest = std::min(smallest, task.specs[i].layout.elements());
  }
  Dropout dropout = Dropout::of(task.inputs, at.dropout);
  const std::vector<Memory> exact =
      run(op, task, inputs, task.errors.own_dropout ? Dropout{} : dropout, {});
  BoundedTensors outputs = task.outputs(0);
  std::vector<double> shifts(outputs.size());
  // Small problems vary most from element to element, and cost least.
  const std::int64_t runs =
      std::max<std::int64_t>(ceil_div(kLeastSamples, smallest), op.flops() < 1e7 ? 4 : 1);
  for (std::int64_t sample = 0; sample < runs; ++sample) {
    const std::uint64_t key = derive_key(7, sample);
    if (task.errors.own_dropout) dropout.seed = key;  // Another mask is more of the same noise.
    const std::vector<Memory> noisy = run(op, task, inputs, dropout, noise(op, task.errors, key));
    for (std::size_t tensor = 0; tensor < outputs.size(); ++tensor) {
      for (std::int64_t i = 0,
                        count = outputs[tensor].slack ? task.specs[tensor].layout.elements() : 0;
           i < count; ++i) {
        const double error = as<double>(noisy[tensor])[i] - as<double>(exact[tensor])[i];
        as<double>(outputs[tensor].slack)[i] += error * error;
        shifts[tensor] += error * as<double>(exact[tensor])[i] / static_cast<double>(runs);
      }
    }
  }
  const double systematic = task.errors.functions + 4 * (task.errors.operands + task.errors.stored);
  for (std::size_t tensor = 0; tensor < outputs.size(); ++tensor) {
    if (!outputs[tensor].slack) continue;
    outputs[tensor].values = exact[tensor];
    settle_slack(outputs[tensor], task.specs[tensor].layout, runs, systematic);
    if (task.errors.own_dropout)
      allow_any_mask(op, task.specs[tensor], tensor == at.y || tensor == at.gradient[Rnn::kInput],
                     dropout.rate, shifts[tensor], outputs[tensor]);
  }
  if (op.pass == RnnPass::backward) {
    mark_padding(op, outputs[at.gradient[Rnn::kInput]], op.input, kAnything);
  } else {
    mark_padding(op, outputs[at.y], op.directions() * op.state(), 0);
  }
  return outputs;
}

}  // namespace dnnbench
