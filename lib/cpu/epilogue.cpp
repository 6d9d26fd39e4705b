#include "cpu/epilogue.h"

#include <algorithm>
#include <mutex>

#include "core/parallel.h"
#include "core/reorder.h"
#include "core/simd.h"
#include "core/walk.h"
#include "ops/post_math.h"

namespace dnnbench::cpu {
namespace {

constexpr std::int64_t kStretch = 2048;

// Moves steps [begin, end) of a walk between a tensor and a packed buffer.
template <class T>
struct Stretch {
  const Walk& walk;
  std::int64_t begin;
  std::int64_t end;

  template <class Stored, class Move>
  void each(bool by_source, Stored* tensor, T* buffer, Move move) const {
    const WalkAxis& inner = walk.axes[walk.rank - 1];
    const std::int64_t stride = by_source ? inner.source_stride : inner.target_stride;
    vectorized([&](auto) {
      for_each_run(walk, begin, end, [&](WalkPosition at, std::int64_t count) {
        Stored* __restrict const stored = tensor + (by_source ? at.source : at.target);
        for (std::int64_t i = 0; i < count; ++i) move(stored[i * stride], buffer[i]);
        buffer += count;
      });
    });
  }

  void read(const void* tensor, DataType type, bool by_source, T* buffer) const {
    with_type(type, [&]<class Stored>(Stored) {
      each(by_source, static_cast<const Stored*>(tensor), buffer,
           [](Stored from, T& to) { to = convert<T>(from); });
    });
  }

  void write(void* tensor, DataType type, T* buffer) const {
    with_type(type, [&]<class Stored>(Stored) {
      each(false, static_cast<Stored*>(tensor), buffer,
           [](Stored& to, T from) { to = convert<Stored>(from); });
    });
  }
};

class FusedRunner final : public Runner {
 public:
  FusedRunner(const Product& op, const MakeRunner& make)
      : post_(op.post),
        sum_(op.contraction()),
        specs_(op.tensors()),
        unfused_(op.unfused()),
        inner_(make(*unfused_)),
        sums_bytes_(round_up(unfused_->tensors()[sum_.output].bytes(), 64)) {}

  std::int64_t workspace_bytes() const override { return sums_bytes_ + inner_->workspace_bytes(); }

  void prepare(const Bindings& bindings) override {
    inner_bindings_ = {bindings.tensors, static_cast<std::byte*>(bindings.workspace) + sums_bytes_};
    inner_bindings_.tensors[sum_.output] = bindings.workspace;
    inner_->prepare(inner_bindings_);
  }

  void launch(const Bindings& bindings) override {
    inner_->launch(inner_bindings_);
    run_epilogue(post_, sum_, specs_, bindings.workspace, unfused_->types.output, bindings);
  }

 private:
  Post post_;
  Contraction sum_;
  std::vector<TensorSpec> specs_;
  std::shared_ptr<const Product> unfused_;
  std::unique_ptr<Runner> inner_;

  std::int64_t sums_bytes_;
  Bindings inner_bindings_;
};

}  // namespace

void run_epilogue(const Post& post, const Contraction& sum, const std::vector<TensorSpec>& specs,
                  const void* sums, DataType sums_type, const Bindings& bindings) {
  const TensorSpec& output = specs[sum.output];
  const Walk walk =
      plan_walk(output.layout, post.has(PostKind::bias)
                                   ? Layout::broadcast(output.layout.shape, sum.bias_axis)
                                   : output.layout);
  std::vector<double> peaks(specs.size());
  std::mutex mutex;
  with_wide_type(widened(output.type), [&]<class T>(T) {
    parallel_ranges(walk.elements, kStretch, [&](std::int64_t begin, std::int64_t end) {
      const Stretch<T> stretch{walk, begin, end};
      const auto count = static_cast<std::size_t>(end - begin);
      std::array<T, kStretch> values;
      std::array<T, kStretch> side{};
      stretch.read(sums, sums_type, false, values.data());
      for (const PostStep& step : post.steps) {
        if (step.has_side_input())
          stretch.read(bindings.tensors[step.tensor], specs[step.tensor].type,
                       step.kind == PostKind::bias, side.data());
        with_function<T>(step, [&](auto function) {
          vectorized([&](auto) {
            for (std::size_t i = 0; i < count; ++i) values[i] = function(values[i], side[i]);
          });
        });
        if (step.kind != PostKind::amax) continue;
        const auto [least, most] = std::minmax_element(values.begin(), values.begin() + count);
        const std::scoped_lock lock(mutex);
        peaks[step.tensor] = std::max<double>({peaks[step.tensor], -*least, *most});
      }
      stretch.write(bindings.tensors[sum.output], output.type, values.data());
    });
  });
  for (const PostStep& step : post.steps) {
    if (step.kind == PostKind::amax)
      store(specs[step.tensor].type, bindings.tensors[step.tensor], 0, peaks[step.tensor]);
  }
}

std::unique_ptr<Runner> fused_runner(const Product& op, const MakeRunner& make) {
  return op.post.empty() ? make(op) : std::make_unique<FusedRunner>(op, make);
}

}  // namespace dnnbench::cpu
