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

const CheckOptions kWhole{.reference_gflop = HUGE_VAL, .f64_reference = true};

// Each output's expected values, row-major.
std::map<std::size_t, std::vector<double>> expected_values(const Operator& op, const Probe& probe,
                                                           const Arithmetic& declared) {
  const std::vector<TensorSpec> specs = op.tensors();
  std::map<std::size_t, std::vector<double>> outputs;
  for (const auto& [tensor, expectation, tolerance] :
       make_exam(op, kWhole)->criteria(probe, declared).outputs) {
    if (expectation->sampled())
      throw InputError("the reference of {} does not fit in memory", op.to_string());
    const Layout& layout = specs[tensor].layout;
    outputs[tensor].resize(static_cast<std::size_t>(layout.elements()));
    for (std::int64_t i = 0; expectation->unbounded > 0 && i < expectation->count; ++i) {
      if (as<double>(expectation->magnitudes)[i] == kMustBeNan)
        as<double>(expectation->values)[i] = NAN;
    }
    reorder({expectation->values.get(), expectation->type, layout}, outputs[tensor].data(),
            DataType::f64, Layout::row_major(layout.shape));
  }
  return outputs;
}

void write_probe(const fs::path& directory, const Operator& op, const Probe& probe,
                 const Arithmetic& declared) {
  for (const char* part : {"in", "expected", "out"})
    fs::create_directories(directory / probe.name / part);
  const std::vector<TensorSpec> specs = op.tensors();
  for (const auto& [tensor, values] : expected_values(op, probe, declared))
    write_npy(tensor_file(directory, probe, "expected", specs[tensor]), values.data(),
              DataType::f64, specs[tensor].layout.shape);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role != Role::input) continue;
    const Dims& shape = specs[i].layout.shape;
    const DataType wide = widened(specs[i].type);
    const Memory values = allocate_scratch(volume(shape) * size_of(wide));
    probe.inputs[i].write(values.get(), wide, Layout::row_major(shape));
    write_npy(tensor_file(directory, probe, "in", specs[i]), values.get(), wide, shape);
  }
}

// The bounds of a generated probe hold only for the data that was dumped.
void require_unchanged(const fs::path& directory, const Operator& op, const Probe& probe,
                       const Arithmetic& declared) {
  if (probe.kind == ProbeKind::user) return;
  const std::vector<TensorSpec> specs = op.tensors();
  for (const auto& [tensor, values] : expected_values(op, probe, declared)) {
    const fs::path path = tensor_file(directory, probe, "expected", specs[tensor]);
    double largest = 1;
    for (const double value : values) largest = std::fmax(largest, std::abs(value));
    const auto agree = [&](double left, double right) {
      return std::abs(left - right) <= 1e-9 * largest || (std::isnan(left) && std::isnan(right));
    };
    if (!std::ranges::equal(read_npy(path, specs[tensor].layout.shape), values, agree)) {
      throw InputError(
          "{} does not follow from the files in {}; one of them changed after the dump. To check "
          "your own data, dump with --inputs",
          path.string(), (directory / probe.name / "in").string());
    }
  }
}

// Stands in for the outside code by replaying what it wrote.
class FileRunner final : public Runner {
 public:
  FileRunner(const fs::path& directory, const Operator& op, const Probe& probe)
      : specs_(op.tensors()) {
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (specs_[i].role != Role::output) continue;
      outputs_[i] =
          read_npy(tensor_file(directory, probe, "out", specs_[i]), specs_[i].layout.shape);
      // Whatever its bits, a NaN in a file was written.
      std::ranges::replace_if(
          outputs_[i], [](double value) { return std::isnan(value); }, std::nan(""));
    }
  }

  // Storing such a value would saturate it, and so mend the fault. Empty if there is none.
  std::string value_out_of_range() const {
    for (const auto& [tensor, values] : outputs_) {
      const TensorSpec& spec = specs_[tensor];
      for (const double value : values) {
        if (!is_within(spec.type, value))
          return fmt::format("{} holds {}, which is beyond {}; it must saturate", spec.name, value,
                             name(spec.type));
      }
    }
    return {};
  }

  std::int64_t workspace_bytes() const override { return 0; }

  void launch(const Bindings& bindings) override {
    for (const auto& [tensor, values] : outputs_) {
      const TensorSpec& spec = specs_[tensor];
      reorder({values.data(), DataType::f64, Layout::row_major(spec.layout.shape)},
              bindings.tensors[tensor], spec.type, spec.layout);
    }
  }

 private:
  std::vector<TensorSpec> specs_;
  std::map<std::size_t, std::vector<double>> outputs_;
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
  const Arithmetic declared = declared_arithmetic(arithmetic, op->types);
  if (settings.inputs.empty()) {
    const auto exam = make_exam(*op, settings.check);
    manifest.probes = exam->special_probes(declared);
    manifest.probes.push_back(exam->main_probe());
  } else {
    manifest.probes = {read_user_probe(*op, settings.inputs)};
  }
  fs::create_directories(directory, failure);
  if (failure) throw InputError("cannot create {}: {}", directory.string(), failure.message());
  for (const Probe& probe : manifest.probes) write_probe(directory, *op, probe, declared);
  write_manifest(directory, manifest);  // Last, so that a dump that was cut short has none.
}

Verdict verify_dump(const fs::path& directory) {
  Manifest manifest = read_manifest(directory);
  const Operator& op = *manifest.op;

  Candidate claims;
  claims.arithmetic = declared_arithmetic(manifest.arithmetic, op.types);
  Stage stage(host_device());
  stage.set_tensors(op.tensors());

  Verdict worst{.status = Status::pass};
  std::vector<ProbeRecord> records;
  double coverage = 0;
  std::string caveat;
  for (Probe& probe : manifest.probes) {
    FileRunner runner(directory, op, probe);
    probe.inputs = read_user_probe(op, directory / probe.name / "in", true).inputs;
    require_unchanged(directory, op, probe, claims.arithmetic);
    Verdict verdict = Checker(op, kWhole, probe).check({"files", claims, runner, stage});
    if (const std::string fault = runner.value_out_of_range(); !fault.empty()) {
      verdict.status = Status::wrong;
      verdict.reason = fmt::format("{} probe: {}", probe.name, fault);
    }
    if (!probe.caveat.empty()) caveat = probe.caveat;
    records.push_back(verdict.check.probes.back());
    coverage += verdict.check.term_coverage;
    const bool graver = verdict.status != Status::pass && verdict.status < worst.status;
    if (worst.status == Status::pass || graver) worst = std::move(verdict);
  }
  worst.check.probes = std::move(records);
  worst.check.term_coverage = coverage;
  worst.check.caveat = caveat;
  require_coverage(worst);
  return worst;
}

}  // namespace dnnbench
