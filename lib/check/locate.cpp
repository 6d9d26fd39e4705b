#include "check/locate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"

namespace dnnbench {
namespace {

constexpr std::int64_t kChunk = 1 << 22;
// Beyond this many errors, a random part of them shows the pattern as well.
constexpr double kMostMapped = 1 << 14;

// What the coordinates of the errors have in common.
class ErrorMap {
 public:
  explicit ErrorMap(const TensorSpec& spec) : spec_(spec), axes_(spec.layout.shape.size()) {}

  void add(std::int64_t offset) {
    // A sampled error is met again by the scan.
    if (count_ > 0 && offset == first_offset_) return;
    if (count_ == 0) first_offset_ = offset;
    const Dims coordinate = spec_.layout.coordinate(offset);
    bool on_border = false;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      Axis& axis = axes_[i];
      const std::int64_t index = coordinate[i];
      const std::int64_t extent = spec_.layout.shape[i];
      if (count_ == 0) axis = {index, index, 0};
      axis.period = std::gcd(axis.period, index - axis.first);
      axis.first = std::min(axis.first, index);
      axis.last = std::max(axis.last, index);
      on_border |=
          i >= 2 && spec_.axes.back() == 'w' && extent > 3 && (index == 0 || index == extent - 1);
    }
    all_on_border_ &= on_border;
    ++count_;
  }

  std::string summary() const {
    if (count_ < 2) return {};
    Strings parts;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (std::string part = describe_axis(i); !part.empty()) parts.push_back(std::move(part));
    }
    if (!parts.empty()) return "only at " + join(parts, ", ");
    return all_on_border_ && count_ >= 8 ? "only on the border" : "spread over the tensor";
  }

 private:
  struct Axis {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t period = 0;
  };

  std::string describe_axis(std::size_t i) const {
    const auto [first, last, period] = axes_[i];
    const char letter = spec_.axes[i];
    const std::int64_t extent = spec_.layout.shape[i];
    if (extent == 1) return {};
    if (first == last) return fmt::format("{}={}", letter, first);
    if (count_ < 8) return {};
    if (period == extent - 1 && extent > 2) return fmt::format("{}=0 or {}", letter, last);
    if (period > 1) return fmt::format("{} mod {} = {}", letter, period, first % period);
    // Random errors miss a few indices at either end by chance.
    const std::int64_t chance = 8 * extent / count_;
    const bool late = first > chance;
    const bool early = extent - 1 - last > chance;
    if (late && early) return fmt::format("{}={}..{}", letter, first, last);
    if (late) return fmt::format("{}>={}", letter, first);
    return early ? fmt::format("{}<={}", letter, last) : "";
  }

  const TensorSpec& spec_;
  std::vector<Axis> axes_;
  std::int64_t count_ = 0;
  std::int64_t first_offset_ = 0;
  bool all_on_border_ = true;
};

// Counts errors in a coarse grid: the first two axes down and the others across, or for up to three
// axes the last one across.
class ErrorCounts {
 public:
  explicit ErrorCounts(const TensorSpec& spec)
      : spec_(spec),
        split_(std::min<std::size_t>(spec.axes.size() - 1, 2)),
        logical_(Layout::row_major(spec.layout.shape)),
        width_(split_ > 0 ? logical_.strides[split_ - 1] : logical_.elements()),
        height_(logical_.elements() / width_),
        columns_(std::min<std::int64_t>(width_, 64)),
        rows_(std::min<std::int64_t>(height_, 32)),
        counts_(static_cast<std::size_t>(rows_ * columns_)) {}

  void add(std::int64_t offset) {
    const std::int64_t index = logical_.offset(spec_.layout.coordinate(offset));
    ++counts_.begin()[index / width_ * rows_ / height_ * columns_ +
                      index % width_ * columns_ / width_];
  }

  ErrorGrid grid() const {
    ErrorGrid grid{spec_.axes.substr(0, split_), spec_.axes.substr(split_), spec_.layout.shape,
                   Strings(static_cast<std::size_t>(rows_))};
    // Cells differ in size by a row or a column, which would show as stripes.
    const auto extent = [](std::int64_t cell, std::int64_t cells, std::int64_t length) {
      return static_cast<double>(ceil_div((cell + 1) * length, cells) -
                                 ceil_div(cell * length, cells));
    };
    std::vector<double> densities;
    densities.reserve(counts_.size());
    for (std::int64_t i = 0; i < rows_ * columns_; ++i)
      densities.push_back(static_cast<double>(counts_.begin()[i]) /
                          extent(i / columns_, rows_, height_) /
                          extent(i % columns_, columns_, width_));
    const double most = std::max(std::ranges::max(densities), 1e-30);
    for (std::int64_t i = 0; i < rows_ * columns_; ++i)
      grid.rows.begin()[i / columns_] +=
          static_cast<char>('0' + std::lround(std::ceil(9 * (densities.begin()[i] / most))));
    return grid;
  }

 private:
  const TensorSpec& spec_;
  std::size_t split_;
  Layout logical_;
  std::int64_t width_, height_, columns_, rows_;
  Dims counts_;
};

class Locator {
 public:
  Locator(const TensorSpec& spec, const Tally& tally)
      : spec_(spec),
        map_(spec),
        counts_(spec),
        mapped_share_(kMostMapped / (tally.wrong + tally.unwritten)) {}

  // `offset_of` turns a position in the task into a storage offset.
  template <class OffsetOf>
  void visit(const Comparison& task, OffsetOf offset_of) {
    if (host_device().compare(task).faults() == 0) return;
    std::int64_t last = -1;
    with_judge(task, [&](auto judge) {
      for (std::int64_t i = 0; i < task.count; ++i) {
        const Tally one = judge(i);
        if (one.wrong + one.unwritten == 0 || (task.expected == nullptr && is_gap(offset_of(i))))
          continue;
        const bool mapped = last < 0 || random_bits(0, offset_of(i)) * 0x1p-32 < mapped_share_;
        if (mapped) map_.add(offset_of(i));
        if (mapped) counts_.add(offset_of(i));
        last = mapped ? 0 : offset_of(i);
        consider(task, i, offset_of(i));
      }
      return 0;
    });
    if (last > 0) map_.add(last);
  }

  bool found() const { return worst_offset_ >= 0; }

  Mismatch result() {
    if (found()) worst_.coordinate = spec_.layout.coordinate(worst_offset_);
    worst_.where = map_.summary();
    if (found()) worst_.map = counts_.grid();
    return worst_;
  }

 private:
  bool is_gap(std::int64_t offset) const {
    const Layout& layout = spec_.layout;
    return layout.span() != layout.elements() && layout.offset(layout.coordinate(offset)) != offset;
  }

  void consider(const Comparison& task, std::int64_t i, std::int64_t offset) {
    const double got = load(task.type, task.got, i);
    std::optional<double> expected;
    double allowed = 0;
    if (task.expected != nullptr) expected = load(task.expected_type, task.expected, i);
    const double magnitude = task.magnitudes != nullptr ? task.magnitudes[i] : 0;
    if (magnitude == kMustBeNan || magnitude == kAnyFinite) {
      expected = magnitude == kMustBeNan ? std::optional<double>(NAN) : std::nullopt;
    } else if (expected && task.tolerance.exact) {
      expected = round_to(task.type, *expected);
    } else if (expected) {
      const Allowance parts = allowance(task.tolerance, *expected, magnitude);
      allowed = parts.arithmetic + parts.rounding;
    }
    const double severity = std::isfinite(got - expected.value_or(0))
                                ? std::abs(got - expected.value_or(0)) / (allowed > 0 ? allowed : 1)
                                : HUGE_VAL;
    if (found() && severity <= worst_severity_) return;
    worst_severity_ = severity;
    worst_offset_ = offset;
    worst_.got = got;
    worst_.expected = expected;
    worst_.allowed = allowed;
  }

  const TensorSpec& spec_;
  ErrorMap map_;
  ErrorCounts counts_;
  double mapped_share_;
  Mismatch worst_;
  double worst_severity_ = 0;
  std::int64_t worst_offset_ = -1;
};

}  // namespace

Mismatch locate_errors(Device& device, Region output, const TensorSpec& spec,
                       const Expectation& expectation, const Tolerance& tolerance,
                       const Tally& tally) {
  const std::int64_t bytes = size_of(spec.type);
  const Memory buffer = allocate_scratch(std::min(kChunk, spec.layout.span()) * bytes);
  Comparison task{buffer.get(),      spec.type,
                  expectation.count, expectation.values.get(),
                  expectation.type,  as<double>(expectation.magnitudes),
                  tolerance};
  Locator locator(spec, tally);
  if (expectation.sampled()) {
    device.gather(buffer.get(), output.data, bytes, expectation.offsets);
    locator.visit(task,
                  [&](std::int64_t i) { return expectation.offsets[static_cast<std::size_t>(i)]; });
    task.expected = task.magnitudes = nullptr;
  }
  const bool samples_suffice =
      locator.found() && (tally.unwritten == 0 || spec.type == DataType::i8);
  for (std::int64_t begin = 0; !samples_suffice && begin < spec.layout.span(); begin += kChunk) {
    task.count = std::min(kChunk, spec.layout.span() - begin);
    device.download(buffer.get(), {output.data + begin * bytes, task.count * bytes});
    if (task.expected != nullptr)
      task.expected = expectation.values.get() + begin * size_of(expectation.type);
    if (task.magnitudes != nullptr) task.magnitudes = as<double>(expectation.magnitudes) + begin;
    locator.visit(task, [&](std::int64_t i) { return begin + i; });
  }
  Mismatch mismatch = locator.result();
  mismatch.tensor = spec.name;
  mismatch.compared = expectation.sampled() && samples_suffice &&
                              tally.wrong <= static_cast<double>(expectation.count)
                          ? expectation.count
                          : spec.layout.elements();
  mismatch.wrong = static_cast<std::int64_t>(tally.wrong);
  mismatch.unwritten = static_cast<std::int64_t>(tally.unwritten);
  return mismatch;
}

std::string describe(const Mismatch& mismatch) {
  Strings counts;
  if (mismatch.wrong > 0) counts.push_back(fmt::format("{} wrong", mismatch.wrong));
  if (mismatch.unwritten > 0) counts.push_back(fmt::format("{} unwritten", mismatch.unwritten));
  std::string text = fmt::format("{} has {} of {}", mismatch.tensor, join(counts, " and "),
                                 counted(mismatch.compared, "element"));
  if (!mismatch.where.empty()) text += ", " + mismatch.where;
  // Nine digits tell any two f32 values apart, but not any two of f64.
  const bool close =
      std::abs(mismatch.got - mismatch.expected.value_or(0)) < 1e-8 * std::abs(mismatch.got);
  const int digits = close ? 17 : 9;
  text += fmt::format("; worst at [{}]: got {:.{}g}", fmt::join(mismatch.coordinate, ","),
                      mismatch.got, digits);
  if (mismatch.expected) {
    text += fmt::format(", expected {:.{}g}, allowed error {:.2g}", *mismatch.expected, digits,
                        mismatch.allowed);
  }
  return text;
}

}  // namespace dnnbench
