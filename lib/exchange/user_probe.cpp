#include "exchange/user_probe.h"

#include <fmt/format.h>

#include <cmath>

#include "exchange/npy.h"

namespace dnnbench {

Probe read_user_probe(const Operator& op, const std::filesystem::path& directory, bool dumped) {
  Probe probe{.name = "user", .key = "user", .kind = ProbeKind::user};
  for (const TensorSpec& spec : op.tensors()) {
    Values& values = probe.inputs.emplace_back();
    values.type = spec.type;
    values.given = spec.fixed;
    if (spec.role != Role::input || (spec.fixed && !dumped)) continue;
    const std::filesystem::path path = directory / (spec.name + ".npy");
    std::vector<double> given = read_npy(path, spec.layout.shape);
    for (double& value : given) {
      if (spec.may_hold_nan && std::isnan(value)) continue;
      const double rounded = round_to(spec.type, value);
      if (const auto [least, most] = spec.valid_range; value < least || value > most)
        throw InputError("{}: it holds {}, but its values must be from {} to {}", path.string(),
                         value, least, most);
      if (!std::isfinite(rounded) || !is_within(spec.type, value)) {
        throw InputError(
            "{}: element [{}] is {}, which is not finite in {}; inputs must be finite, so write a "
            "mask as a large negative number",
            path.string(),
            fmt::join(Layout::row_major(spec.layout.shape).coordinate(&value - given.data()), ","),
            value, name(spec.type));
      }
      value = rounded;
    }
    values.given = std::make_shared<const std::vector<double>>(std::move(given));
  }
  try {
    op.validate(probe.inputs);
  } catch (const InputError& error) {
    throw InputError("{}: {}", directory.string(), error.what());
  }
  return probe;
}

}  // namespace dnnbench
