// Honest look-alikes of real hardware, and each of them again with planted faults. Ids are
// HONEST or HONEST+FAULT. `dnncheck selftest` runs them through the ordinary path.
#pragma once

#include "ops/all.h"
#include "zoo/faults.h"

namespace dnnbench::zoo {

// One problem's candidates.
class Herd {
 public:
  using Build = std::function<std::unique_ptr<Runner>()>;

  Herd(const Operator& op, std::uint64_t seed) : op_(op), seed_(seed) {}

  // Later faults are planted in this algorithm.
  void add_honest(std::string name, const Arithmetic& arithmetic, Build build);
  Candidate& add_faulty(const std::string& fault, Build build);
  // Sites differ from problem to problem, yet a rerun finds the same one.
  std::uint64_t key_for(const std::string& fault) const;
  // The faults that any family's stored outputs can have.
  void add_output_faults();

  std::vector<Candidate> take() { return std::move(candidates_); }

 private:
  const Operator& op_;
  std::uint64_t seed_;
  Candidate honest_;
  std::vector<Candidate> candidates_;
};

void populate(Herd& herd, const Product& op);
void populate(Herd& herd, const Attention& op);
void populate(Herd& herd, const Norm& op);
void populate(Herd& herd, const Pool& op);
void populate(Herd& herd, const Lrn& op);
void populate(Herd& herd, const Softmax& op);
void populate(Herd& herd, const Activation& op);
void populate(Herd& herd, const Rnn& op);
void populate(Herd& herd, const Ctc& op);
void populate(Herd& herd, const Conversion& op);

}  // namespace dnnbench::zoo
