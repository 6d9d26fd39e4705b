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

  // Leaves no trace of an earlier result.
  void clear_outputs(const Bindings& bindings) const;
};

// The reference could not be had, so no algorithm can be judged.
class ReferenceFailure : public Error {
 public:
  using Error::Error;
};

// The outcome of probes under one model of the arithmetic.
struct Trial {
  Verdict verdict{.status = Status::pass};
  std::optional<Probe> inexact_on;  // Set if looser arithmetic might explain its failure.
  double wrong_share = 0;           // Of the output; 0 for a single element.
};

// Launches algorithms on probes, and judges what they leave. What a library throws passes through.
class Prober {
 public:
  Prober(Exam& exam, bool misalign) : exam_(exam), misalign_(misalign) {}

  void run_probe(const Subject& subject, const Arithmetic& model, const Probe& probe, int launches,
                 Trial& trial);
  // Stops at the first finding.
  Trial run(const Subject& subject, const Arithmetic& model, const std::vector<Probe>& probes,
            int launches);
  // Judges the stage as the caller's own launches on `probe` have left it.
  Trial inspect(const Subject& subject, const Arithmetic& model, const Probe& probe);
  // True if the output on the stage is typical of `model`.
  bool is_explained_by(const Subject& subject, const Arithmetic& model, const Probe& probe);

 private:
  Criteria criteria(const Probe& probe, const Arithmetic& model);

  Exam& exam_;
  bool misalign_;
};

}  // namespace dnnbench
