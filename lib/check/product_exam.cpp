#include "check/product_exam.h"

#include <algorithm>
#include <mutex>

#include "backend/device.h"
#include "check/fused_probes.h"
#include "check/oracle.h"
#include "core/parallel.h"
#include "core/reorder.h"
#include "core/text.h"
#include "core/walk.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kStretch = 4096;

// The largest |value| that an amax step sees, and the least and most that it may rightly find.
struct Peak {
  double value = 0;
  double least = 0;
  double most = 0;

  void add(const Peak& other) {
    value = std::fmax(value, other.value);  // It skips the NaN of a gap.
    least = std::fmax(least, other.least);
    most = std::fmax(most, other.most);
  }
};

Memory doubles(std::int64_t count) { return allocate_scratch(count * size_of(DataType::f64)); }

// True if the output for other sums would fail in one element of a hundred or more.
bool responds(const Criterion& right, const Criterion& other) {
  const Expectation& expected = *right.expectation;
  const Tally tally = host_device().compare({other.expectation->values.get(), DataType::f64,
                                             expected.count, expected.values.get(), DataType::f64,
                                             as<double>(expected.magnitudes), right.tolerance});
  return tally.wrong >= 0.01 * static_cast<double>(expected.count);
}

class ProductExam final : public Exam {
 public:
  ProductExam(const Product& op, const CheckOptions& options, std::int64_t device_room)
      : op_(op),
        sum_(op.contraction()),
        specs_(op.tensors()),
        seed_(options.seed),
        oracle_(op, options, device_room) {}

  Probe main_probe() const override {
    return shows_its_sums(op_) ? real_probe(op_, seed_) : responsive_probe(op_, seed_);
  }

  std::vector<Probe> special_probes(const Arithmetic& model) const override {
    return shows_its_sums(op_) ? integer_probes(op_, model, seed_)
                               : fused_probes(op_, model, seed_);
  }

  Criteria criteria(const Probe& probe, const Arithmetic& model) override {
    const auto of_sums = [&] {
      const auto sums = oracle_.expect(probe);
      const Criterion plain{sum_.output, sums,
                            tolerance_for(probe, model, op_.types, sum_, sums->summary)};
      return Criteria{{plain}, doubt_about(probe, plain)};
    };
    if (shows_its_sums(op_)) return of_sums();
    return cache_.get(
        fmt::format("{} {} {}", probe.key, describe(model), model.narrow_partial_sums), [&] {
          const Criteria sums = of_sums();
          Criteria fused{carry(probe, model, sums.outputs.front(), 1), sums.doubt};
          if (probe.kind == ProbeKind::user && fused.doubt.empty() &&
              !responds(fused.outputs.front(),
                        carry(probe, model, sums.outputs.front(), 0.5).front()))
            fused.doubt = "with these inputs, the output hardly depends on the sums";
          return fused;
        });
  }

  void forget_large_references() override {
    oracle_.clear_if_large();
    cache_.clear_if_large();
  }

  std::vector<Arithmetic> looser_models(const Arithmetic& declared) const override {
    std::vector<Arithmetic> models = dnnbench::looser_models(declared, op_.types);
    if (!declared.short_functions &&
        std::ranges::any_of(op_.post.steps, &PostStep::is_transcendental))
      models.insert(models.begin(), declared)->short_functions = true;
    return models;
  }

 private:
  std::string doubt_about(const Probe& probe, const Criterion& sums) const {
    if (probe.kind == ProbeKind::integer || probe.kind == ProbeKind::extreme) return {};
    const Magnitudes& magnitudes = sums.expectation->summary;
    if (probe.kind == ProbeKind::user && magnitudes.largest == 0)
      return "with these inputs every term is zero";
    const double share = allowance_share(sums.tolerance, magnitudes);
    if (share < kMeaninglessShare) return probe.doubt;
    return fmt::format("over {} its arithmetic may err by {:.0f}% of a typical result",
                       counted(sum_.terms, "term"), 100 * share);
  }

  // A step's side input for a stretch of the elements of `sums`, in their order. It may use `room`.
  using Side = std::function<const double*(std::int64_t begin, std::int64_t end, double* room)>;

  Side side_of(const PostStep& step, const Values& values, const Expectation& sums) const {
    const Layout& layout = specs_[sum_.output].layout;
    const bool bias = step.kind == PostKind::bias;
    const Layout source =
        bias ? Layout::broadcast(layout.shape, sum_.bias_axis) : Layout::row_major(layout.shape);
    const Memory dense = bias ? dense_copy(values, specs_[step.tensor].layout.shape) : nullptr;
    if (bias && !sums.sampled() && layout.span() == layout.elements()) {
      return [dense, walk = plan_walk(layout, source)](std::int64_t begin, std::int64_t end,
                                                       double* room) {
        const std::int64_t stride = walk.axes[walk.rank - 1].source_stride;
        for_each_run(walk, begin, end, [&](WalkPosition at, std::int64_t count) {
          for (std::int64_t i = 0; i < count; ++i)
            room[at.target - begin + i] = as<double>(dense)[at.source + i * stride];
        });
        return room;
      };
    }
    const Memory side = doubles(sums.count);
    if (sums.sampled()) {
      std::ranges::transform(sums.offsets, as<double>(side), [&](std::int64_t offset) {
        return values.at(source.offset(layout.coordinate(offset)));
      });
    } else if (bias) {
      reorder({dense.get(), DataType::f64, source}, side.get(), DataType::f64, layout);
    } else {
      values.write(side.get(), DataType::f64, layout);
    }
    return [side](std::int64_t begin, std::int64_t, double*) { return as<double>(side) + begin; };
  }

  // The sums are multiplied by `factor` first.
  std::vector<Criterion> carry(const Probe& probe, const Arithmetic& model, const Criterion& plain,
                               double factor) const {
    const Expectation& sums = *plain.expectation;
    std::vector<Side> sides(specs_.size());
    for (const PostStep& step : op_.post.steps) {
      if (step.has_side_input())
        sides[step.tensor] = side_of(step, probe.inputs[step.tensor], sums);
    }
    const FusedBound bound = fused_bound(probe, plain.tolerance, model, op_);
    Expectation result{sums.offsets, sums.count, DataType::f64, doubles(sums.count),
                       doubles(sums.count)};
    std::vector<Peak> peaks(specs_.size());
    std::mutex mutex;
    parallel_ranges(sums.count, kStretch, [&](std::int64_t begin, std::int64_t end) {
      const auto count = static_cast<std::size_t>(end - begin);
      const Carried data{{as<double>(result.values) + begin, count},
                         {as<double>(result.magnitudes) + begin, count}};
      with_wide_type(sums.type, [&]<class T>(T) {
        convert(as<T>(sums.values) + begin, data.values.data(), end - begin);
      });
      for (double& value : data.values) value *= factor;
      bound.start(data, sums.magnitudes ? as<double>(sums.magnitudes) + begin : nullptr);
      const auto note_peak = [&](std::size_t tensor) {
        Peak peak;
        for (std::size_t i = 0; i < count; ++i) {
          const double size = std::abs(data.values[i]);
          peak.add({size, size - data.slack[i], size + data.slack[i]});
        }
        const std::scoped_lock lock(mutex);
        peaks[tensor].add(peak);
      };
      std::array<double, kStretch> room;
      carry_chain(op_.post, op_.types.output, bound.steps, data,
                  [&](const PostStep& step) -> const double* {
                    if (step.has_side_input()) return sides[step.tensor](begin, end, room.data());
                    note_peak(step.tensor);
                    return nullptr;
                  });
      if (sums.sampled() && !saturates(op_.types.output)) note_peak(sum_.output);
    });
    result.summary.largest = peaks[sum_.output].most;
    std::vector<Criterion> criteria{{sum_.output,
                                     std::make_shared<const Expectation>(std::move(result)),
                                     slack_tolerance(op_.types.output)}};
    for (const PostStep& step : op_.post.steps) {
      if (step.kind == PostKind::amax)
        criteria.push_back(amax_criterion(step.tensor, peaks[step.tensor]));
    }
    return criteria;
  }

  Criterion amax_criterion(std::size_t tensor, const Peak& peak) const {
    Expectation amax{.count = 1, .values = doubles(1), .magnitudes = doubles(1)};
    *as<double>(amax.values) = peak.value;
    *as<double>(amax.magnitudes) = std::max(peak.most - peak.value, peak.value - peak.least);
    return {tensor, std::make_shared<const Expectation>(std::move(amax)),
            slack_tolerance(specs_[tensor].type)};
  }

  const Product& op_;
  Contraction sum_;
  std::vector<TensorSpec> specs_;
  std::uint64_t seed_;
  Oracle oracle_;
  CriteriaCache cache_;
};

}  // namespace

std::unique_ptr<Exam> make_product_exam(const Product& op, const CheckOptions& options,
                                        std::int64_t device_room) {
  return std::make_unique<ProductExam>(op, options, device_room);
}

}  // namespace dnnbench
