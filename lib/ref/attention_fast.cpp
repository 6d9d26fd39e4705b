// Shares attention's blocks out to threads, and finishes the outputs that span them.
#include <algorithm>
#include <span>
#include <utility>

#include "core/parallel.h"
#include "ref/attention_blocks.h"

namespace dnnbench {
namespace {

using namespace attention;

Operand read_operand(const Assignment& task, std::size_t tensor) {
  Operand operand{task.input(tensor)};
  const std::int64_t count = task.specs[tensor].layout.elements();
  const auto derive = [&](auto function) {
    Memory derived = allocate_scratch(count * size_of(DataType::f64));
    parallel_ranges(count, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
      std::transform(as<double>(operand.values) + begin, as<double>(operand.values) + end,
                     as<double>(derived) + begin, function);
    });
    return derived;
  };
  operand.squares = derive([](double x) { return x * x; });
  if (task.errors.alike) operand.sizes = derive([](double x) { return std::abs(x); });
  return operand;
}

void store_key_gradients(Job& job, std::int64_t unit, std::span<const KeyGradients> parts) {
  const Attention& op = job.op;
  const double partial = kSigmas * job.partial(job.rows_per_key());
  const double common = job.errors.stored + kSigmas * job.errors.sum(job.rows_per_key()) + partial;
  const auto store = [&](std::size_t tensor, KeyGradients::Sums KeyGradients::* sums,
                         double scale) {
    for (std::int64_t i = 0, end = op.lengths(unit / op.kv_heads).keys * op.head_size; i < end;
         ++i) {
      double sum = 0;
      double variance = 0;
      double alike = 0;
      for (const KeyGradients& part : parts) {
        sum += (part.*sums).values.begin()[i];
        variance += (part.*sums).variances.begin()[i];
        alike += (part.*sums).deviations.begin()[i];
      }
      const double slack =
          kSigmas * (std::sqrt(variance) + kAlikeShare * alike) + common * std::abs(sum);
      job.outputs[tensor].set(unit * op.keys * op.head_size + i, scale * sum,
                              std::abs(scale) * slack + partial * job.errors.smallest_stored);
    }
  };
  store(job.at.dk, &KeyGradients::dk, op.scale());
  store(job.at.dv, &KeyGradients::dv, 1);
}

// A row of an output shares one draw of the mask, whose deviation is at most 1.5 of mask_noise.
// Kernels round the rate to as few as 8 bits.
void describe_mask_noise(Job& job, double rate) {
  const Attention& op = job.op;
  for (BoundedTensor& output : job.outputs)
    output.noise = {0x1p-7 / (1 - rate), 7 * 1.5 * std::sqrt(static_cast<double>(op.head_size))};
  double rows = 0;
  for (std::int64_t item = 0; item < op.batch; ++item)
    rows += static_cast<double>(std::min(op.lengths(item).queries, op.lengths(item).keys) *
                                op.kv_heads);
  const double variance = rate * (1 - rate);
  // Rows that no query or key reaches have no noise.
  const double reached =
      rows / static_cast<double>(op.batch * op.kv_heads * std::max(op.queries, op.keys));
  if (rows * variance >= 4)
    job.outputs[job.backward ? job.at.dv : job.at.o].noise.least_rms =
        0.2 * std::sqrt(variance * reached);
}

// Libraries do not say what they leave past the end of a sequence.
void excuse_padding(Job& job, const std::vector<TensorSpec>& specs) {
  for (std::size_t tensor = 0; job.op.has_lengths() && tensor < specs.size(); ++tensor) {
    const Dims& shape = specs[tensor].layout.shape;
    for (std::int64_t head = 0; specs[tensor].role == Role::output && head < shape[0] * shape[1];
         ++head) {
      const auto [queries, keys] = job.op.lengths(head / shape[1]);
      double* const slack = as<double>(job.outputs[tensor].slack) + head * shape[2] * shape[3];
      std::fill(slack + (specs[tensor].axes[2] == 'q' ? queries : keys) * shape[3],
                slack + shape[2] * shape[3], kAnything);
    }
  }
}

// The last query of the last head, which every sample includes.
void spot_check(const Job& job) {
  const Attention& op = job.op;
  const std::int64_t query = op.lengths(op.batch - 1).queries - 1;
  const AttentionRow plain =
      plain_row(op, job.inputs, job.dropout, op.batch - 1, op.heads - 1, query);
  const BoundedTensor& fast = job.outputs[job.backward ? job.at.dq : job.at.o];
  std::int64_t at = ((op.batch * op.heads - 1) * op.queries + query) * op.head_size;
  for (const double value : job.backward ? plain.dq : plain.o) {
    require_agreement(as<double>(fast.values)[at], value, as<double>(fast.slack)[at]);
    ++at;
  }
}

// Whether to compute the `index`th of `count` pieces: evenly spaced ones, and both ends.
bool is_sampled(std::int64_t index, std::int64_t count, double share) {
  return index == 0 || index == count - 1 ||
         std::floor(static_cast<double>(index) * share) !=
             std::floor(static_cast<double>(index + 1) * share);
}

// A key's gradient needs every query, so the backward pass samples whole heads, and not blocks.
void run_units(Job& job, double share) {
  const Attention& op = job.op;
  const std::int64_t group = op.heads / op.kv_heads;
  Dims units;
  for (std::int64_t unit = 0; unit < op.batch * op.kv_heads; ++unit) {
    if (!job.backward || is_sampled(unit, op.batch * op.kv_heads, share)) units.push_back(unit);
  }
  const std::int64_t parts = std::ssize(units) / 4 >= thread_count() ? 1 : thread_count();
  std::vector<KeyGradients> gradients(parts > 1 ? static_cast<std::size_t>(parts) * units.size()
                                                : 0);
  parallel_tasks(std::ssize(units) * parts, [&](std::int64_t task, int) {
    const std::int64_t unit = units.begin()[task / parts];
    const std::int64_t blocks = ceil_div(op.lengths(unit / op.kv_heads).queries, kBlockRows);
    std::vector<QueryBlock> own;
    for (std::int64_t index = 0, taken = 0; index < group * blocks; ++index) {
      if ((job.backward || is_sampled(index, group * blocks, share)) &&
          taken++ % parts == task % parts)
        own.push_back({unit % op.kv_heads * group + index / blocks, index % blocks * kBlockRows});
    }
    KeyGradients sums = run_blocks(job, unit, own);
    if (job.backward && parts == 1) store_key_gradients(job, unit, {&sums, 1});
    if (parts > 1) gradients.begin()[task] = std::move(sums);
  });
  for (std::int64_t i = 0; job.backward && parts > 1 && i < std::ssize(units); ++i)
    store_key_gradients(job, units.begin()[i],
                        {gradients.data() + i * parts, static_cast<std::size_t>(parts)});
}

}  // namespace

BoundedTensors bounded_outputs(const Attention& op, const Assignment& task) {
  Job job{op, task.inputs, task.errors};
  job.q = read_operand(task, job.at.q);
  job.k = read_operand(task, job.at.k);
  job.v = read_operand(task, job.at.v);
  if (job.backward) job.d_o = read_operand(task, job.at.d_o);
  job.dropout = Dropout::of(task.inputs, job.at.dropout);
  job.outputs = task.outputs(kAnyFinite);
  if (task.errors.own_dropout) {
    describe_mask_noise(job, job.dropout.rate);
    job.mask_noise = 1 / (3 * (1 - std::exchange(job.dropout.rate, 0)));
  }
  run_units(job, task.share);
  excuse_padding(job, task.specs);
  spot_check(job);
  return std::move(job.outputs);
}

}  // namespace dnnbench
