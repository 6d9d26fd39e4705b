// The slips that norm kernels make.
#include "zoo/tampering.h"

namespace dnnbench::zoo {
namespace {

// The offsets of one group's members, and what an honest kernel finds of them.
struct Group {
  std::int64_t index;
  Dims members;
  double mean = 0;
  double variance = 0;

  double count() const { return static_cast<double>(members.size()); }
};

void for_each_group(const Norm& op, const Dense& dense,
                    const std::function<void(const Group&)>& visit) {
  const Norm::Grouping shape = op.grouping();
  for (std::int64_t index = 0; index < shape.groups; ++index) {
    Group group{index};
    for (std::int64_t i = 0; i < shape.members(); ++i)
      group.members.push_back((i / shape.inner * shape.groups + index) * shape.inner +
                              i % shape.inner);
    for (const std::int64_t at : group.members)
      group.mean += op.kind == NormKind::rms ? 0 : dense.get(0, at) / group.count();
    for (const std::int64_t at : group.members)
      group.variance += std::pow(dense.get(0, at) - group.mean, 2) / group.count();
    visit(group);
  }
}

std::int64_t parameter_of(const Norm& op, const Group& group, std::int64_t member) {
  return op.is_batch() ? group.index : member % op.grouping().inner;
}

using InverseDeviation = std::function<double(const Group&, const Dense&)>;

Tampering normalising_by(const Norm& op, const InverseDeviation& inverse) {
  return {.after = [&op, inverse, at = op.slots()](const Dense& dense) {
    for_each_group(op, dense, [&](const Group& group) {
      const double inv_std = inverse(group, dense);
      if (at.inv_std != kAbsent) dense.set(at.inv_std, group.index, inv_std);
      for (const std::int64_t i : group.members) {
        const std::int64_t parameter = parameter_of(op, group, i);
        dense.set(at.y, i,
                  (dense.get(at.x, i) - group.mean) * inv_std * dense.get(at.scale, parameter) +
                      dense.get(at.bias, parameter));
      }
    });
  }};
}

// The gradient through the mean: left out where there is one, and taken where there is none.
Tampering wrong_mean_term(const Norm& op) {
  return {.after = [&op, at = op.slots()](const Dense& dense) {
    for_each_group(op, dense, [&](const Group& group) {
      double term = 0;
      for (const std::int64_t i : group.members)
        term += dense.get(at.dy, i) * dense.get(at.scale, parameter_of(op, group, i));
      term *=
          (op.kind == NormKind::rms ? -1 : 1) / group.count() / std::sqrt(group.variance + op.eps);
      for (const std::int64_t i : group.members) dense.set(at.dx, i, dense.get(at.dx, i) + term);
    });
  }};
}

}  // namespace

void populate(Herd& herd, const Norm& op) {
  PlainHerd plain(herd, op);
  const Norm::Slots at = op.slots();
  const bool unfused = !op.activation && !op.has_add;
  const bool measures = unfused && op.pass != NormPass::backward && !op.uses_running_statistics();
  const bool wide = size_of(op.types.input) > 2;
  plain.tamper(measures && (wide || op.pass == NormPass::train) && op.grouping().members() > 1,
               "unbiased-variance", normalising_by(op, [&op](const Group& group, const Dense&) {
                 return 1 /
                        std::sqrt(group.variance * group.count() / (group.count() - 1) + op.eps);
               }));
  plain.tamper(measures, "epsilon-outside-root",
               normalising_by(op, [&op](const Group& group, const Dense&) {
                 return 1 / (std::sqrt(group.variance) + op.eps);
               }));
  plain.tamper(
      measures && wide && op.kind != NormKind::rms, "cancelling-variance",
      normalising_by(op, [&op](const Group& group, const Dense& dense) {
        float squares = 0;
        for (const std::int64_t i : group.members)
          squares += static_cast<float>(std::pow(dense.get(0, i), 2));
        return 1 /
               std::sqrt(std::max(squares / group.count() - group.mean * group.mean, 0.0) + op.eps);
      }));
  plain.tamper(
      at.new_running_var != kAbsent && op.momentum > 0, "biased-running-variance",
      {.after = [&op, at](const Dense& dense) {
        for_each_group(op, dense, [&](const Group& group) {
          dense.set(at.new_running_var, group.index,
                    std::lerp(dense.get(at.running_var, group.index), group.variance, op.momentum));
        });
      }});
  plain.tamper(unfused && op.pass == NormPass::backward, "mean-term", wrong_mean_term(op));
  plain.misread(at.new_running_var != kAbsent && op.momentum != 0.5, "reversed-momentum",
                [](Norm& other) { other.momentum = 1 - other.momentum; });
  plain.misread(true, "other-epsilon", [](Norm& other) { other.eps *= 2; });
  plain.tamper(at.z != kAbsent, "dropped-side-input",
               {[at](const Dense& dense) { dense.map(at.z, [](double) { return 0; }); }});
  herd.add_output_faults();
}

}  // namespace dnnbench::zoo
