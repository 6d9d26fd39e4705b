#include "report/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace dnnbench {
namespace {

constexpr std::array<std::string_view, 3> kModeNames{"list", "check", "bench"};

// Each structure lists its fields once, for a Writer or for a Reader.
class Writer {
 public:
  explicit Writer(Json& json) : json_(json) { json_ = Json::object(); }

  template <class T>
  void field(const char* key, const T& value) {
    json_[key] = encode(value);
  }
  // Left out when empty.
  template <class T>
  void optional(const char* key, const T& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) field(key, *value);
    } else if (!value.empty()) {
      field(key, value);
    }
  }
  template <class Enum, class Names>
  void named(const char* key, const Enum& value, const Names& names) {
    json_[key] = names[static_cast<std::size_t>(value)];
  }

 private:
  template <class T>
  static Json encode(const T& value);

  Json& json_;
};

class Reader {
 public:
  explicit Reader(const Json& json) : json_(json) {}

  template <class T>
  void field(const char* key, T& value) {
    decode(json_.at(key), value);
  }
  template <class T>
  void optional(const char* key, T& value) {
    if (!json_.contains(key)) return;
    if constexpr (requires { value.has_value(); }) {
      field(key, value.emplace(typename T::value_type{}));
    } else {
      field(key, value);
    }
  }
  template <class Enum, class Names>
  void named(const char* key, Enum& value, const Names& names) {
    value = static_cast<Enum>(std::ranges::find(names, json_.at(key).get<std::string>()) -
                              names.begin());
  }

 private:
  template <class T>
  static void decode(const Json& json, T& value);

  const Json& json_;
};

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

void fields(auto& io, Is<ProbeRecord> auto& probe) {
  io.field("name", probe.name);
  io.field("launches", probe.launches);
  io.field("exact", probe.exact);
  io.field("allowance_used", probe.used);
  io.field("bias_used", probe.bias);
  io.field("rms", probe.rms);
}

void fields(auto& io, Is<Mismatch> auto& mismatch) {
  io.field("probe", mismatch.probe);
  io.field("tensor", mismatch.tensor);
  io.field("compared", mismatch.compared);
  io.field("wrong", mismatch.wrong);
  io.field("unwritten", mismatch.unwritten);
  io.field("coordinate", mismatch.coordinate);
  io.field("got", mismatch.got);
  io.optional("expected", mismatch.expected);
  io.field("allowed", mismatch.allowed);
  io.optional("where", mismatch.where);
}

void fields(auto& io, Is<CheckRecord> auto& check) {
  io.optional("probes", check.probes);
  if (check.probes.empty()) return;
  io.field("elements", check.elements);
  io.field("elements_compared", check.elements_compared);
  io.field("term_coverage", check.term_coverage);
  io.optional("repeats_identical", check.repeats_identical);
  io.optional("caveat", check.caveat);
  io.optional("behaves_like", check.behaves_like);
  io.optional("mismatch", check.mismatch);
}

void fields(auto& io, Is<Round> auto& round) { io.field("samples_us", round.samples_us); }

void fields(auto& io, Is<Timing> auto& time) {
  io.field("median_us", time.estimate.median);
  io.field("low_us", time.estimate.low);
  io.field("high_us", time.estimate.high);
  io.optional("kernel_us", time.kernel_us);
  io.optional("gb_per_s", time.gb_per_s);
  io.optional("share_of_copy", time.share_of_copy);
  io.field("stopped", time.stopped);
  io.field("tied_with_best", time.tied_with_best);
  io.field("rounds", time.rounds);
}

void fields(auto& io, Is<AlgorithmResult> auto& algorithm) {
  io.field("id", algorithm.id);
  io.named("status", algorithm.verdict.status, kStatusNames);
  io.optional("reason", algorithm.verdict.reason);
  io.optional("arithmetic", algorithm.arithmetic);
  io.field("deterministic", algorithm.deterministic);
  io.optional("notes", algorithm.notes);
  io.optional("workspace_bytes", algorithm.workspace_bytes);
  io.field("check", algorithm.verdict.check);
  io.optional("time", algorithm.time);
  io.optional("rerun", algorithm.rerun);
}

void fields(auto& io, Is<SearchRecord> auto& search) {
  io.field("tried", search.tried);
  io.field("timed", search.timed);
  io.field("seconds", search.seconds);
  io.optional("abandoned", search.abandoned);
  io.field("finished", search.finished);
}

void fields(auto& io, Is<DeviceInfo> auto& device) {
  io.field("name", device.name);
  io.optional("driver", device.driver);
  io.field("free_bytes", device.memory_bytes);
  io.field("is_host", device.is_host);
  io.optional("backends", device.backends);
}

void fields(auto& io, Is<LibraryInfo> auto& library) {
  io.field("name", library.name);
  io.field("version", library.version);
  io.field("path", library.path);
  io.optional("backend", library.backend);
}

void fields(auto& io, Is<Environment> auto& environment) {
  io.field("version", environment.version);
  io.field("host", environment.host);
  io.field("cpu", environment.cpu);
  io.field("threads", environment.threads);
  io.field("backends", environment.backends);
  io.field("devices", environment.devices);
  io.field("libraries", environment.libraries);
  io.field("variables", environment.variables);
}

void fields(auto& io, Is<Settings> auto& settings) {
  io.named("mode", settings.mode, kModeNames);
  io.field("backends", settings.backends);
  io.optional("library_path", settings.library_path);
  io.optional("target", settings.target);
  io.field("device", settings.device);
  io.field("threads", settings.threads);
  io.optional("algo", settings.algos);
  io.optional("exclude", settings.excludes);
  io.field("deterministic", settings.deterministic);
  io.field("workspace_limit_bytes", settings.workspace_limit);
  io.field("timeout_s", settings.timeout_seconds);
  io.field("seed", settings.check.seed);
  io.field("repeat", settings.check.repeat);
  io.field("align", settings.check.misalign);
  io.field("reference_budget_gflop", settings.check.reference_gflop);
  io.optional("inputs", settings.inputs);
  io.named("cache", settings.cache, std::array{"warm", "cold"});
  io.named("launch", settings.graph_launch, std::array{"direct", "graph"});
  io.optional("plans", settings.plans);
  io.field("search_s", settings.search_seconds);
  io.field("max_time_s", settings.race.budget_seconds);
}

template <class T>
concept Structure = requires(Reader& io, T& value) { fields(io, value); };
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
Json Writer::encode(const T& value) {
  Json json;
  if constexpr (Structure<T>) {
    Writer writer(json);
    fields(writer, value);
  } else if constexpr (List<T>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encode(item));
  } else if constexpr (std::is_same_v<T, double>) {
    // JSON has no numbers for these.
    json = std::isfinite(value) ? Json(value)
                                : Json(std::isnan(value) ? "nan" : fmt::format("{}", value));
  } else {
    json = value;
  }
  return json;
}

template <class T>
void Reader::decode(const Json& json, T& value) {
  if constexpr (Structure<T>) {
    Reader reader(json);
    fields(reader, value);
  } else if constexpr (List<T>) {
    value.resize(json.size());
    for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], value[i]);
  } else if constexpr (std::is_same_v<T, double>) {
    value = json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
  } else {
    json.get_to(value);
  }
}

template <class Io, class AnyJson, class T>
void transfer(AnyJson& json, T& value) {
  Io io(json);
  fields(io, value);
}

Json id_or_null(const std::string& id) { return id.empty() ? Json() : Json(id); }

Json result_json(const ProblemResult& result) {
  const Operator& op = *result.problem.op;
  Json json{{"problem", op.to_string()},
            {"name", result.problem.name},
            {"count", result.problem.count},
            {"flops", op.flops()},
            {"bytes", op.bytes()}};
  for (const TensorSpec& spec : op.tensors()) json["tensors"][spec.name] = tensor_json(spec);
  json["best"] = id_or_null(result.best);
  json["best_no_workspace"] = id_or_null(result.best_no_workspace);
  json["default"] = id_or_null(result.default_choice);
  if (!result.error.empty()) json["error"] = result.error;
  if (result.search) json["search"] = *result.search;
  json["algorithms"] = result.algorithms;
  return json;
}

Json total_json(const Total& total) {
  Json json;
  Writer writer(json);
  writer.field("variant", total.variant);
  writer.field("problems", total.problems);
  writer.field("left_out", total.left_out);
  writer.field("flops", total.flops);
  writer.field("best_us", total.best_us);
  writer.optional("default_us", total.default_us);
  writer.optional("best_no_workspace_us", total.best_no_workspace_us);
  return json;
}

}  // namespace

void to_json(Json& json, const AlgorithmResult& algorithm) { transfer<Writer>(json, algorithm); }
void from_json(const Json& json, AlgorithmResult& algorithm) { transfer<Reader>(json, algorithm); }
void to_json(Json& json, const SearchRecord& search) { transfer<Writer>(json, search); }
void from_json(const Json& json, SearchRecord& search) { transfer<Reader>(json, search); }
void to_json(Json& json, const Environment& environment) { transfer<Writer>(json, environment); }
void from_json(const Json& json, Environment& environment) { transfer<Reader>(json, environment); }
void to_json(Json& json, const Settings& settings) { transfer<Writer>(json, settings); }
void from_json(const Json& json, Settings& settings) { transfer<Reader>(json, settings); }

Json tensor_json(const TensorSpec& spec) {
  return {{"shape", spec.layout.shape},
          {"dtype", name(spec.type)},
          {"role", spec.role == Role::input ? "in" : "out"}};
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string report_json(const Report& report) {
  Json head{{"schema", kReportSchema},
            {"complete", report.complete},
            {"environment", report.environment},
            {"settings", report.settings},
            {"totals", Json::array()}};

  for (const Total& total : totals(report)) head["totals"].push_back(total_json(total));
  // A result per line keeps large reports compact, and no tree of the whole is ever built.
  std::string text = to_text(head);
  text.back() = ',';
  text += "\n\"results\":[";
  for (const ProblemResult& result : report.results) {
    text.append(&result == report.results.data() ? "\n" : ",\n")
        .append(to_text(result_json(result)));
  }
  return text + "\n]}\n";
}

}  // namespace dnnbench
