// How one problem is examined: which inputs, and what each output must then hold.
#pragma once

#include <map>

#include "check/options.h"
#include "check/probe.h"
#include "core/host_memory.h"
#include "core/judge.h"

namespace dnnbench {

// What the reference knows of per-element magnitudes.
struct Magnitudes {
  double largest = 0;
  double rms = 0;
  double output_rms = 0;
};

// What one output should hold for one probe, on the host.
struct Expectation {
  std::vector<std::int64_t> offsets;  // If not empty, only these elements are known.
  std::int64_t count = 0;
  DataType type = DataType::f64;
  Memory values;      // In storage order with NaN in gaps, or one per offset.
  Memory magnitudes;  // If the tolerance uses them: in f64, and in the same order.
  Magnitudes summary;
  std::int64_t only_finite = 0;  // Elements whose magnitude is kAnyFinite.
  std::int64_t unbounded = 0;    // Those, and the ones with any other such mark.

  bool sampled() const { return !offsets.empty(); }
};

struct Criterion {
  std::size_t tensor = 0;
  std::shared_ptr<const Expectation> expectation;
  Tolerance tolerance;
};

// What a launch on one probe must leave.
struct Criteria {
  std::vector<Criterion> outputs;
  std::string doubt;  // If set, why meeting them would prove nothing.
};

class Exam {
 public:
  virtual ~Exam() = default;

  // Data like a model's. It is checked last, and timed.
  virtual Probe main_probe() const = 0;
  // The probes before it.
  virtual std::vector<Probe> special_probes(const Arithmetic& model) const = 0;
  // Each distinct reference is computed once, until it is forgotten.
  virtual Criteria criteria(const Probe& probe, const Arithmetic& model) = 0;
  virtual void forget_large_references() = 0;
  // Arithmetic that is looser than `declared` by one step, mildest first.
  virtual std::vector<Arithmetic> looser_models(const Arithmetic& declared) const = 0;
};

// `device_room` is the least memory that any accelerator has free.
std::unique_ptr<Exam> make_exam(const Operator& op, const CheckOptions& options,
                                std::int64_t device_room = kLargestSize);

// The rule for an output of this type whose magnitudes are its slack.
Tolerance slack_tolerance(DataType type);

// References with more elements than this in all are large.
inline constexpr std::int64_t kFewElements = 1 << 21;

// Keeps criteria for the algorithms to come, within a bound on memory.
class CriteriaCache {
 public:
  template <class Compute>
  Criteria get(const std::string& key, Compute compute) {
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    make_room();
    return known_[key] = compute();
  }

  void clear_if_large();

 private:
  void make_room();

  std::map<std::string, Criteria> known_;
};

}  // namespace dnnbench
