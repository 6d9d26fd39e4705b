#include "exchange/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.h"
#include "report/json.h"

namespace dnnbench {
namespace {

constexpr std::array<std::string_view, 4> kKindNames{"integer", "real", "user", "extreme"};

Probe parse_probe(const Json& json) {
  Probe probe;
  probe.name = probe.key = json.at("name");
  const auto* const kind = std::ranges::find(kKindNames, json.at("kind").get<std::string>());
  if (kind == kKindNames.end() || probe.name.find_first_of("/.") != std::string::npos) {
    throw InputError("the probe {} is not one that dnncheck writes", quote(probe.name));
  }
  probe.kind = static_cast<ProbeKind>(kind - kKindNames.begin());
  probe.scale = json.at("scale");
  probe.live_scale = json.at("live_scale");
  probe.fits_16_bits = json.at("fits_16_bits");
  probe.term_share = json.at("term_share");
  probe.term = json.value("term", 1.0);
  probe.caveat = json.value("caveat", "");
  probe.doubt = json.value("doubt", "");
  return probe;
}

}  // namespace

void write_manifest(const std::filesystem::path& directory, const Manifest& manifest) {
  Json json{{"dump_schema", kDumpSchema},
            {"problem", manifest.op->to_string()},
            {"seed", manifest.seed},
            {"arithmetic", manifest.arithmetic}};
  for (const TensorSpec& spec : manifest.op->tensors())
    json["tensors"][spec.name] = tensor_json(spec);
  for (const Probe& probe : manifest.probes) {
    json["probes"].push_back({{"name", probe.name},
                              {"kind", kKindNames[static_cast<std::size_t>(probe.kind)]},
                              {"scale", probe.scale},
                              {"live_scale", probe.live_scale},
                              {"fits_16_bits", probe.fits_16_bits},
                              {"term_share", probe.term_share},
                              {"term", probe.term},
                              {"caveat", probe.caveat},
                              {"doubt", probe.doubt}});
  }
  replace_file(directory / "problem.json", json.dump(2) + "\n");
}

Manifest read_manifest(const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / "problem.json";
  const std::string text = read_file(path);
  try {
    const Json json = Json::parse(text);
    if (json.at("dump_schema") != kDumpSchema) {
      throw InputError("its dump_schema is {}, and this dnncheck reads {}",
                       to_text(json.at("dump_schema")), kDumpSchema);
    }
    Manifest manifest{parse_problem(json.at("problem").get<std::string>()).op,
                      json.at("seed"),
                      json.at("arithmetic"),
                      {}};
    for (const Json& probe : json.at("probes")) manifest.probes.push_back(parse_probe(probe));
    if (manifest.probes.empty()) throw InputError("it lists no probes");
    return manifest;
  } catch (const std::exception& error) {
    throw InputError("{} is not a dump that can be read: {}", path.string(), error.what());
  }
}

Arithmetic declared_arithmetic(const Strings& words, const Precision& precision) {
  const Strings known{"tensor-cores",    "16-bit-accumulator", "16-bit-partial-sums",
                      "winograd2",       "winograd4",          "fft",
                      "short-transform", "fast-accumulation",  "11-bit-functions",
                      "narrow-range"};
  for (const std::string& word : words) {
    if (std::ranges::count(known, word) == 0)
      throw InputError("--arithmetic: unknown word {}; {}", quote(word), suggest(word, known));
  }
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  Arithmetic arithmetic;
  arithmetic.fast_accumulation = has("fast-accumulation");
  arithmetic.short_functions = has("11-bit-functions");
  arithmetic.narrow_range = has("narrow-range");
  arithmetic.own_dropout = true;
  arithmetic.tensor_cores = has("tensor-cores") || precision.tf32 || arithmetic.fast_accumulation;
  if (precision.tf32) arithmetic.operands = Operands::tf32;
  arithmetic.narrow_accumulator = has("16-bit-accumulator");
  if (has("16-bit-partial-sums")) arithmetic.narrow_partial_sums = kUnknownPartialSums;
  if (has("winograd2")) arithmetic.transform = Transform::winograd2;
  if (has("fft")) arithmetic.transform = Transform::fft;
  if (has("winograd4")) arithmetic.transform = Transform::winograd4;
  arithmetic.narrow_transform =
      arithmetic.transform != Transform::none && (has("short-transform") || precision.tf32);
  if (const std::string reason = objection(arithmetic, precision); !reason.empty()) {
    throw InputError("--arithmetic {} is looser than the problem asks for: it {}", join(words, ","),
                     reason);
  }
  return arithmetic;
}

}  // namespace dnnbench
