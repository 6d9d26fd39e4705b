#include "report/plans.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.h"
#include "report/json.h"

namespace dnnbench {
namespace {

std::string backend_of(const std::string& id) { return id.substr(0, id.find('/')); }

std::string device_of(const std::string& backend, const Environment& environment) {
  for (const DeviceInfo& device : environment.devices) {
    if (std::ranges::count(device.backends, backend) > 0) return device.name;
  }
  return {};
}

std::string library_of(const std::string& backend, const Environment& environment) {
  const auto found = std::ranges::find(environment.libraries, backend, &LibraryInfo::backend);
  return found != environment.libraries.end()
             ? std::string(trim(found->name + " " + found->version))
             : "dnnbench " + environment.version;
}

}  // namespace

std::vector<PlanEntry> winning_plans(const Report& report) {
  std::vector<PlanEntry> plans;
  for (const ProblemResult& result : report.results) {
    if (result.best.empty() || !result.error.empty()) continue;
    const std::string backend = backend_of(result.best);
    plans.push_back(
        {result.problem, result.plan.id == result.best ? result.plan : SavedPlan{result.best},
         device_of(backend, report.environment), library_of(backend, report.environment)});
  }
  return plans;
}

void write_plans(const std::filesystem::path& path, const std::vector<PlanEntry>& plans) {
  Strings lines;
  for (const auto& [problem, plan, device, library] : plans) {
    Json json{{"problem", problem.op->to_string()},
              {"name", problem.name},
              {"count", problem.count},
              {"id", plan.id},
              {"device", device},
              {"library", library}};
    if (!plan.serialized.empty()) json["serialized"] = plan.serialized;
    lines.push_back(to_text(json));
  }
  replace_file(path, fmt::format("{{\"plans_schema\":{},\"plans\":[\n{}\n]}}\n", kPlansSchema,
                                 join(lines, ",\n")));
}

std::vector<PlanEntry> read_plans(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  try {
    const Json json = Json::parse(text);
    if (!json.contains("plans_schema")) throw InputError("--save-plans did not write it");
    if (json["plans_schema"] != kPlansSchema)
      throw InputError("its plans_schema is {}, and this dnnbench reads {}",
                       to_text(json["plans_schema"]), kPlansSchema);
    std::vector<PlanEntry> plans;
    for (const Json& entry : json.at("plans")) {
      Problem problem = parse_problem(fmt::format(
          "{},count={}", entry.at("problem").get<std::string>(), to_text(entry.at("count"))));
      problem.name = entry.at("name");
      problem.origin = path;
      plans.push_back({problem,
                       {entry.at("id"), entry.value("serialized", "")},
                       entry.at("device"),
                       entry.at("library")});
    }
    if (plans.empty()) throw InputError("it holds no plans");
    return plans;
  } catch (const std::exception& error) {
    throw InputError("{} is not a file of plans that can be read: {}", path.string(), error.what());
  }
}

void require_same_setting(const PlanEntry& entry, const Environment& environment) {
  const std::string backend = backend_of(entry.plan.id);
  const auto refuse = [&](const std::string& why) {
    throw InputError("{}: the plan for {} {}", entry.problem.origin, entry.problem.op->to_string(),
                     why);
  };
  if (std::ranges::count(environment.backends, backend) == 0)
    refuse(fmt::format("needs the backend {}; add it with --backend", quote(backend)));
  for (const auto& [saved, present] : {std::pair{entry.device, device_of(backend, environment)},
                                       {entry.library, library_of(backend, environment)}}) {
    if (saved != present)
      refuse(fmt::format("was verified on {}, but this is {}; save plans again here", quote(saved),
                         quote(present)));
  }
}

}  // namespace dnnbench
