// Attention on BLAS, a block of queries at a time, so that memory grows linearly with the sequence.
// Beside each product goes one of squares, which gives the variance of its error; docs/bounds.md
// derives the terms.
#include "ref/attention_blocks.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/blocked_gemm.h"
#include "core/simd.h"
#include "core/vector_math.h"

namespace dnnbench::attention {
namespace {

// One task's way through blocks of queries against one key-value head.
class Blocks {
 public:
  Blocks(Job& job, std::int64_t unit)
      : job_(job),
        op_(job.op),
        size_(op_.head_size),
        item_(unit / op_.kv_heads),
        key_offset_(unit * op_.keys * size_),
        key_peaks_(peaks(job.k)),
        value_peaks_(peaks(job.v)) {
    for (Reals* sums : {&sums_.dk.values, &sums_.dk.variances, &sums_.dk.deviations,
                        &sums_.dv.values, &sums_.dv.variances, &sums_.dv.deviations})
      sums->resize(job.backward ? static_cast<std::size_t>(op_.keys * size_) : 0);
  }

  void run(std::int64_t head, std::int64_t first) {
    head_ = head;
    first_ = first;
    first_row_ = (item_ * op_.heads + head) * op_.queries + first;
    rows_ = std::min(kBlockRows, op_.lengths(item_).queries - first);
    if (rows_ <= 0) return;
    columns_ = std::max<std::int64_t>(visible_keys(op_, item_, first + rows_ - 1), 1);
    for (Reals* grid : {&p_, &deviation_, &kept_, &variance_, &ds_})
      grid->resize(grid == &ds_ && !job_.backward ? 0 : static_cast<std::size_t>(rows_ * columns_));
    for (Reals* grid : {&o_, &o_slack_, &mean_key_})
      grid->resize(static_cast<std::size_t>(rows_ * size_));
    forward();
    if (job_.backward) backward();
  }

  KeyGradients take() { return std::move(sums_); }

 private:
  // Deviations that all keys of a query share.
  struct Row {
    std::int64_t seen = 0;
    double stats = 0;
    double stats_deviation = 0;
    double common = 0;  // Relative, from the denominator and from weights that round alike.
    double along_o_deviation = 0;
  };

  Reals peaks(const Operand& operand) const {
    Reals largest(static_cast<std::size_t>(size_));
    const double* row = as<double>(operand.squares) + key_offset_;
    for (std::int64_t j = 0; j < op_.lengths(item_).keys; ++j, row += size_)
      std::transform(row, row + size_, largest.begin(), largest.begin(),
                     [](double a, double b) { return std::max(a, b); });
    return largest;
  }

  // The deviation of row i's dot products with any key, apart from the share of their own size.
  double dot_deviation(const Operand& by_query, const Reals& key_peaks, std::int64_t i) const {
    const double terms = std::inner_product(key_peaks.begin(), key_peaks.end(),
                                            of_rows(by_query.squares) + i * size_, 0.0);
    return (job_.errors.sum(size_) + 1.5 * job_.errors.operands) * std::sqrt(terms);
  }

  double* of_rows(const Memory& tensor) const { return as<double>(tensor) + first_row_ * size_; }
  Matrix<double> of_keys(const Memory& tensor, bool transposed = false) const {
    return {as<double>(tensor) + key_offset_, size_, transposed};
  }

  void times_keys(const Reals& grid, const Memory& tensor, double* result) const {
    blocked_gemm<double>(rows_, size_, columns_, {grid.data(), columns_}, of_keys(tensor), result,
                         size_);
  }

  void add_times_rows(const Reals& grid, const Memory& tensor, Reals& sums) const {
    blocked_gemm<double>(columns_, size_, rows_, {grid.data(), columns_, true},
                         {of_rows(tensor), size_}, sums.data(), size_, true);
  }

  Reals deviations() const {
    Reals roots = variance_;
    for (double& root : roots) root = std::sqrt(root);
    return roots;
  }

  // The deviation of each element of variance_'s grid times the keys.
  void deviation_by_query(const Operand& by_key, double* result) const {
    times_keys(variance_, by_key.squares, result);
    vectorized([result, count = rows_ * size_](auto) {
      for (std::int64_t i = 0; i < count; ++i) result[i] = std::sqrt(result[i]);
    });
    if (!by_key.sizes) return;
    Reals alike(static_cast<std::size_t>(rows_ * size_));
    times_keys(deviations(), by_key.sizes, alike.data());
    std::ranges::transform(
        alike, std::span(result, alike.size()), result,
        [](double sum, double deviation) { return deviation + kAlikeShare * sum; });
  }

  void add_by_key(const Reals& grid, const Operand& by_query, KeyGradients::Sums& sums) const {
    add_times_rows(grid, by_query.values, sums.values);
    add_times_rows(variance_, by_query.squares, sums.variances);
    if (by_query.sizes) add_times_rows(deviations(), by_query.sizes, sums.deviations);
  }

  // Turns row i of dot products into probabilities, each with its relative deviation.
  Row softmax(std::int64_t i) {
    const Roundoffs& errors = job_.errors;
    const std::int64_t seen = visible_keys(op_, item_, first_ + i);
    double* __restrict const p = p_.data() + i * columns_;
    double* __restrict const deviation = deviation_.data() + i * columns_;
    std::fill(p + seen, p + columns_, 0);
    std::fill(deviation + seen, deviation + columns_, 0);
    if (seen == 0) return {};
    const double scale = op_.scale();
    const double base =
        std::abs(scale) * dot_deviation(job_.q, key_peaks_, i) + errors.functions / 4;
    // Factors may be truncated, which shrinks a score by a share of itself.
    const double per_score = errors.sum(size_) + errors.compute + errors.operands / 3;
    for (std::int64_t j = 0; j < seen; ++j) {
      p[j] *= scale;
      deviation[j] = base + per_score * std::abs(p[j]);
    }
    for (std::int64_t j = 0; op_.has_bias && j < seen; ++j)
      p[j] += job_.inputs[job_.at.bias].at((head_ * op_.queries + first_ + i) * op_.keys + j);
    double least = p[0];
    double largest = p[0];
#pragma omp simd reduction(min : least) reduction(max : largest)
    for (std::int64_t j = 0; j < seen; ++j) {
      least = p[j] < least ? p[j] : least;
      largest = p[j] > largest ? p[j] : largest;
    }
    double total = 0;
    double mean_deviation = 0;
#pragma omp simd reduction(+ : total, mean_deviation)
    for (std::int64_t j = 0; j < seen; ++j) {
      deviation[j] += errors.compute * (std::abs(p[j]) + std::abs(largest));
      p[j] = std::exp(p[j] - largest);
      total += p[j];
      mean_deviation += p[j] * deviation[j];
    }
    for (std::int64_t j = 0; j < seen; ++j) p[j] *= 1 / total;
    flat_ = least == largest;
    const double stats = largest + std::log(total);
    const double alike = 2 * (errors.stored + errors.operands) *
                         std::max(1.0, errors.smallest_stored * total) / kSigmas;
    return {seen, stats,
            mean_deviation / total + errors.sum(seen) + errors.compute * std::abs(stats), alike};
  }

  // Fills row i of the weights after dropout, and of their variances. Returns their sum's
  // deviation.
  double weigh(std::int64_t i, double relative, double absolute) {
    const std::int64_t seen = state_[static_cast<std::size_t>(i)].seen;
    const double* __restrict const p = p_.data() + i * columns_;
    const double* __restrict const deviation = deviation_.data() + i * columns_;
    double* __restrict const kept = kept_.data() + i * columns_;
    double* __restrict const variance = variance_.data() + i * columns_;
    std::copy_n(p, columns_, kept);
    if (job_.dropout.rate > 0) drop(i, kept);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t j = 0; j < columns_; ++j) {
      const double error =
          kept[j] * (deviation[j] + relative + job_.mask_noise) + (j < seen ? absolute : 0);
      variance[j] = error * error;
      sum += p[j] * (deviation[j] + relative) * p[j] * (deviation[j] + relative);
    }
    return std::sqrt(sum);
  }

  void drop(std::int64_t i, double* __restrict row) const {
    const std::int64_t first = (first_row_ + i) * op_.keys;
    const Dropout dropout = job_.dropout;
    for (std::int64_t j = 0, end = columns_; j < end; ++j) row[j] *= dropout.factor(first + j);
  }

  void forward() {
    const Roundoffs& errors = job_.errors;
    gemm<double>(rows_, columns_, size_, {of_rows(job_.q.values), size_},
                 of_keys(job_.k.values, true), p_.data(), columns_);
    vectorized([&](auto) {
      for (std::int64_t i = 0; i < rows_; ++i) {
        Row& row = state_[static_cast<std::size_t>(i)] = softmax(i);
        const double rounding =
            (flat_ ? 1.5 * errors.operands : job_.rounding()) + job_.partial(row.seen);
        row.common += errors.sum(row.seen) + job_.partial(row.seen) +
                      weigh(i, errors.sum(row.seen) + rounding,
                            flat_ ? 0 : job_.underflow() / (1 - job_.dropout.rate));
      }
    });
    times_keys(kept_, job_.v.values, o_.data());
    deviation_by_query(job_.v, o_slack_.data());
    for (std::int64_t i = 0; i < rows_; ++i) {
      double* const slack = o_slack_.data() + i * size_;
      std::transform(slack, slack + size_, o_.data() + i * size_, slack,
                     [common = state_.begin()[i].common](double deviation, double o) {
                       return kSigmas * (deviation + common * std::abs(o));
                     });
    }
    if (job_.backward) return;
    std::ranges::copy(o_, of_rows(job_.outputs[job_.at.o].values));
    std::ranges::copy(o_slack_, of_rows(job_.outputs[job_.at.o].slack));
    for (std::int64_t i = 0; op_.pass == AttentionPass::train && i < rows_; ++i) {
      const Row& row = state_[static_cast<std::size_t>(i)];
      const BoundedTensor& stats = job_.outputs[job_.at.stats];
      as<double>(stats.values)[first_row_ + i] = row.stats;
      as<double>(stats.slack)[first_row_ + i] =
          row.seen > 0 ? kSigmas * row.stats_deviation : kAnything;
    }
  }

  // Turns row i of do.v into the scores' gradient, with its variances.
  void score_gradient(std::int64_t i, double relative) {
    Row& row = state_[static_cast<std::size_t>(i)];
    const double* const d_o = of_rows(job_.d_o.values) + i * size_;
    double along_o = 0;
    double along_o_variance = 0;  // Kernels take do.o from the o that was saved, and so rounded.
    for (std::int64_t c = 0; c < size_; ++c) {
      const auto at = static_cast<std::size_t>(i * size_ + c);
      along_o += d_o[c] * o_[at];
      along_o_variance += std::pow(
          d_o[c] * (o_slack_[at] / kSigmas + job_.rounding() * std::abs(o_[at]) + job_.underflow()),
          2);
    }
    const double base = dot_deviation(job_.d_o, value_peaks_, i) / (1 - job_.dropout.rate);
    row.along_o_deviation = std::sqrt(along_o_variance) + row.common * std::abs(along_o) +
                            job_.errors.sum(size_) * std::abs(along_o);
    const double* __restrict const p = p_.data() + i * columns_;
    const double* __restrict const deviation = deviation_.data() + i * columns_;
    double* __restrict const ds = ds_.data() + i * columns_;
    double* __restrict const variance = variance_.data() + i * columns_;
    if (job_.dropout.rate > 0) drop(i, ds);
    const double per_dot = job_.errors.sum(size_) + job_.mask_noise;
    const double floor = job_.underflow() / std::min(std::abs(op_.scale()), 1.0);
    const double shared = base + row.along_o_deviation;
    for (std::int64_t j = 0, end = columns_, seen = row.seen; j < end; ++j) {
      const double from_dot = p[j] * (shared + per_dot * std::abs(ds[j]));
      const double from_underflow = floor * (1 + std::abs(ds[j] - along_o));
      ds[j] = p[j] * (ds[j] - along_o);
      const double error =
          from_dot + std::abs(ds[j]) * (deviation[j] + relative) + (j < seen ? from_underflow : 0);
      variance[j] = error * error;
    }
  }

  void backward() {
    const std::int64_t terms = std::max(op_.keys, job_.rows_per_key());
    const double summing = job_.errors.sum(terms) + job_.partial(terms);
    const auto relative = [&](std::int64_t i) {
      return state_[static_cast<std::size_t>(i)].stats_deviation + summing + job_.rounding();
    };
    vectorized([&](auto) {
      for (std::int64_t i = 0; i < rows_; ++i)
        weigh(i, relative(i), job_.underflow() / (1 - job_.dropout.rate));
    });
    add_by_key(kept_, job_.d_o, sums_.dv);

    gemm<double>(rows_, columns_, size_, {of_rows(job_.d_o.values), size_},
                 of_keys(job_.v.values, true), ds_.data(), columns_);
    // Both p and the gradient itself may be stored short.
    vectorized([&](auto) {
      for (std::int64_t i = 0; i < rows_; ++i) score_gradient(i, relative(i) + job_.rounding() / 2);
    });
    add_by_key(ds_, job_.q, sums_.dk);

    double* const dq = of_rows(job_.outputs[job_.at.dq].values);
    double* const slack = of_rows(job_.outputs[job_.at.dq].slack);
    times_keys(ds_, job_.k.values, dq);
    deviation_by_query(job_.k, slack);
    times_keys(p_, job_.k.values, mean_key_.data());
    const double scale = op_.scale();
    for (std::int64_t at = 0; at < rows_ * size_; ++at) {
      const Row& row = state_[static_cast<std::size_t>(at / size_)];
      slack[at] = kSigmas * std::abs(scale) *
                  (slack[at] + row.along_o_deviation * std::abs(mean_key_.begin()[at]) +
                   (row.stats_deviation + row.common) * std::abs(dq[at]));
      dq[at] *= scale;
    }
  }

  Job& job_;
  const Attention& op_;
  std::int64_t size_;
  std::int64_t item_;
  std::int64_t key_offset_;
  Reals key_peaks_;  // The largest square in each column.
  Reals value_peaks_;
  KeyGradients sums_;

  std::int64_t head_ = 0;
  std::int64_t first_ = 0;      // The block's first query.
  std::int64_t first_row_ = 0;  // The same, counted through all items and heads.
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  bool flat_ = false;  // The last row's scores were all equal.
  std::array<Row, kBlockRows> state_;
  Reals p_, deviation_, kept_, variance_, ds_;  // [rows, columns]
  Reals o_, o_slack_, mean_key_;                // [rows, head size]
};

}  // namespace

KeyGradients run_blocks(Job& job, std::int64_t unit, const std::vector<QueryBlock>& blocks) {
  Blocks work(job, unit);
  for (const auto& [head, first] : blocks) work.run(head, first);
  return work.take();
}

}  // namespace dnnbench::attention
