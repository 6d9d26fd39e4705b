#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/options.h"
#include "check/stage.h"
#include "check/verdict.h"

namespace dnnbench {

// An algorithm under test. Its stage must hold the problem's tensors.
struct Subject {
  std::string id;
  const Candidate& claims;
  Runner& runner;
  Stage& stage;
};

// The reference could not be had, so no algorithm can be judged.
class ReferenceFailure : public Error {
 public:
  using Error::Error;
};

// Judges the algorithms of one problem. What a library throws passes through.
class Checker {
 public:
  // With `given`, that probe replaces the generated ones.
  Checker(const Operator& op, const CheckOptions& options, std::optional<Probe> given = {});

  Verdict check(const Subject& subject);
  // Checks a passing algorithm once more after timing, to catch state that builds up.
  void recheck(const Subject& subject, Verdict& verdict);
  // Puts realistic inputs in place for timing.
  Bindings load_for_timing(const Subject& subject);

 private:
  // The outcome of running probes under one model of the arithmetic.
  struct Trial {
    Verdict verdict;
    std::optional<Probe> inexact_on;  // Set if looser arithmetic might explain its failure.
    double wrong_share = 0;
  };

  std::vector<Probe> probes_for(const Arithmetic& model) const;
  Trial run_probes(const Subject& subject, const Arithmetic& model,
                   const std::vector<Probe>& probes, int launches);
  void run_probe(const Subject& subject, const Arithmetic& model, const Probe& probe, int launches,
                 Trial& trial);
  void judge_output(const Subject& subject, const Probe& probe, const Tolerance& tolerance,
                    Trial& trial);
  std::vector<Arithmetic> models_explaining_output(const Subject& subject, const Probe& probe,
                                                   double wrong_share);
  // Tells lost precision from a wrong result.
  Verdict diagnose(const Subject& subject, const Trial& declared);
  std::shared_ptr<const Expectation> expect(const Probe& probe);

  const Operator& op_;
  CheckOptions options_;
  Contraction sum_;
  TensorSpec output_;
  bool generated_;
  Probe main_probe_;  // The real-valued one, or the given one.
  Oracle oracle_;
};

}  // namespace dnnbench
