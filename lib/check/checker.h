#pragma once

#include "check/prober.h"

namespace dnnbench {

// Gives the algorithms of one problem their verdicts. What a library throws passes through.
class Checker {
 public:
  // With `given`, that probe replaces the generated ones. `device_room` is the least memory
  // that any accelerator has free.
  Checker(const Operator& op, const CheckOptions& options, std::optional<Probe> given = {},
          std::int64_t device_room = kLargestSize);

  Verdict check(const Subject& subject);

  // The same in steps. If all algorithms take one probe before any takes the next, a large problem
  // needs only one probe's references at a time. Probes count down to 0, which is the main one.
  std::size_t count_probes(const Subject& subject) {
    return probes_for(subject.claims.arithmetic).size();
  }
  // Returns the verdict once there is one. `trial` carries what the earlier probes have shown.
  std::optional<Verdict> check(const Subject& subject, std::size_t countdown, Trial& trial);
  void forget_large_references() { exam_->forget_large_references(); }

  // Puts realistic inputs in place for timing.
  Bindings load_for_timing(const Subject& subject);
  // Judges what timed launches have left: the output, the inputs and the guards.
  void inspect_timed(const Subject& subject, Verdict& verdict);
  // Checks a passing algorithm once more after timing, to catch state that builds up.
  void recheck(const Subject& subject, Verdict& verdict);

 private:
  // The main one is the last.
  const std::vector<Probe>& probes_for(const Arithmetic& model);
  Trial run_all(const Subject& subject, const Arithmetic& model, std::size_t most_probes);
  Arithmetic accepted_model(const Subject& subject, const Verdict& verdict) const;
  // Tells lost precision from a wrong result.
  Verdict diagnose(const Subject& subject, const Trial& trial);
  // The verdict if `model` holds on all of its own probes.
  std::optional<Verdict> judge_as(const Subject& subject, const Arithmetic& model,
                                  const Trial& failed, const Probe& probe);

  const Operator& op_;
  CheckOptions options_;
  std::unique_ptr<Exam> exam_;
  // Planning them can cost more than checking a small problem.
  std::vector<std::pair<Arithmetic, std::vector<Probe>>> planned_;
  bool generated_;
  Probe main_probe_;  // The real-valued one, or the given one.
  Prober prober_;
};

// Turns a pass into unchecked if the integer probes left terms out.
void require_coverage(Verdict& verdict);

}  // namespace dnnbench
