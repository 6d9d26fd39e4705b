#include "exchange/dump.h"

#include <algorithm>
#include <cmath>

#include "check/checker.h"
#include "exchange/manifest.h"
#include "exchange/npy.h"
#include "exchange/user_probe.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

fs::path tensor_file(const fs::path& directory, const Probe& probe, std::string_view part,
                     const TensorSpec& spec) {
  return directory / probe.name / part / (spec.name + ".npy");
}

std::vector<double> expected_values(const Operator& op, const Probe& probe,
                                    const TensorSpec& output) {
  std::vector<double> values(static_cast<std::size_t>(output.layout.elements()));
  reference_output(op, probe.inputs, DataType::f64, values.data(),
                   Layout::row_major(output.layout.shape));
  return values;
}

void write_probe(const fs::path& directory, const Operator& op, const Probe& probe) {
  for (const char* part : {"in", "expected", "out"})
    fs::create_directories(directory / probe.name / part);
  const std::vector<TensorSpec> specs = op.tensors();
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const Dims& shape = specs[i].layout.shape;
    if (specs[i].role == Role::output) {
      write_npy(tensor_file(directory, probe, "expected", specs[i]),
                expected_values(op, probe, specs[i]).data(), DataType::f64, shape);
      continue;
    }
    const DataType wide = specs[i].type == DataType::f64 ? DataType::f64 : DataType::f32;
    const Memory values = allocate_scratch(volume(shape) * size_of(wide));
    probe.inputs[i].write(values.get(), wide, Layout::row_major(shape));
    write_npy(tensor_file(directory, probe, "in", specs[i]), values.get(), wide, shape);
  }
}

// The bounds of a generated probe hold only for the data that was dumped.
void require_unchanged(const fs::path& directory, const Operator& op, const Probe& probe,
                       const TensorSpec& output) {
  const fs::path path = tensor_file(directory, probe, "expected", output);
  const std::vector<double> stored = read_npy(path, output.layout.shape);
  const auto agree = [&](double left, double right) {
    return std::abs(left - right) <= 1e-9 * probe.scale;
  };
  if (probe.kind != ProbeKind::user &&
      !std::ranges::equal(stored, expected_values(op, probe, output), agree)) {
    throw InputError(
        "{} does not follow from the files in {}; one of them changed after the dump. To check "
        "your own data, dump with --inputs",
        path.string(), (directory / probe.name / "in").string());
  }
}

// Stands in for the outside code by replaying what it wrote.
class FileRunner final : public Runner {
 public:
  FileRunner(std::vector<double> values, const Operator& op)
      : values_(std::move(values)),
        position_(op.contraction().output),
        spec_(op.tensors()[position_]) {
    // Whatever its bits, a NaN in a file was written.
    std::ranges::replace_if(values_, [](double value) { return std::isnan(value); }, std::nan(""));
  }

  std::int64_t workspace_bytes() const override { return 0; }
  void launch(const Bindings& bindings) override {
    reorder({values_.data(), DataType::f64, Layout::row_major(spec_.layout.shape)},
            bindings.tensors[position_], spec_.type, spec_.layout);
  }

 private:
  std::vector<double> values_;
  std::size_t position_;
  TensorSpec spec_;
};

}  // namespace

void write_dump(const fs::path& directory, const OperatorPtr& op, const Strings& arithmetic,
                const Settings& settings) {
  // Results left from another dump would be judged as this one's, and must not be deleted either.
  std::error_code failure;
  if (fs::exists(directory, failure) && !(fs::is_directory(directory) && fs::is_empty(directory))) {
    throw InputError("{} exists and is not an empty directory; give a new one", directory.string());
  }
  Manifest manifest{op, settings.check.seed, arithmetic, {}};
  const Arithmetic declared = declared_arithmetic(arithmetic, op->precision());
  if (settings.inputs.empty()) {
    manifest.probes = integer_probes(*op, declared, manifest.seed);
    manifest.probes.push_back(real_probe(*op, manifest.seed));
  } else {
    manifest.probes = {read_user_probe(*op, settings.inputs)};
  }
  fs::create_directories(directory, failure);
  if (failure) throw InputError("cannot create {}: {}", directory.string(), failure.message());
  for (const Probe& probe : manifest.probes) write_probe(directory, *op, probe);
  write_manifest(directory, manifest);  // Last, so that a dump that was cut short has none.
}

Verdict verify_dump(const fs::path& directory) {
  Manifest manifest = read_manifest(directory);
  const Operator& op = *manifest.op;
  const TensorSpec output = op.tensors()[op.contraction().output];
  Candidate claims;
  claims.arithmetic = declared_arithmetic(manifest.arithmetic, op.precision());
  Stage stage(host_device());
  stage.set_tensors(op.tensors());

  Verdict worst{.status = Status::pass};
  std::vector<ProbeRecord> records;
  double coverage = 0;
  for (Probe& probe : manifest.probes) {
    FileRunner runner(read_npy(tensor_file(directory, probe, "out", output), output.layout.shape),
                      op);
    probe.inputs = read_user_probe(op, directory / probe.name / "in").inputs;
    require_unchanged(directory, op, probe, output);
    Verdict verdict = Checker(op, {.reference_gflop = HUGE_VAL}, std::move(probe))
                          .check({"files", claims, runner, stage});
    records.push_back(verdict.check.probes.back());
    coverage += verdict.check.term_coverage;
    const bool graver = verdict.status != Status::pass && verdict.status < worst.status;
    if (worst.status == Status::pass || graver) worst = std::move(verdict);
  }
  worst.check.probes = std::move(records);
  worst.check.term_coverage = coverage;
  require_coverage(worst);
  return worst;
}

}  // namespace dnnbench
