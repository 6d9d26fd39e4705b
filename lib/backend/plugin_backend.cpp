#include "backend/plugin_backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "backend/plugin_problem.h"
#include "ops/formula.h"

namespace dnnbench {
namespace {

// Names end up in ids, patterns and rerun commands.
bool is_valid_name(const char* name) {
  const std::string_view text = name != nullptr ? name : "";
  return !text.empty() && text.size() <= 100 && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:.").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

void* open_plugin(const std::string& path) {
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError("{} is not a loadable plugin: {}", path, dlerror());
  return library;
}

template <class Function>
Function* exported(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

class PluginRunner final : public Runner {
 public:
  PluginRunner(const dnnbench_plugin& plugin, std::shared_ptr<const ProblemView> problem,
               const std::string& name)
      : plugin_(plugin), problem_(std::move(problem)), runner_(nullptr, plugin.destroy) {
    void* created = nullptr;
    check(plugin_, plugin_.create(problem_->get(), name.c_str(), &created, &workspace_bytes_));
    runner_.reset(created);
    if (workspace_bytes_ < 0) throw Error("it asks for a workspace of {} bytes", workspace_bytes_);
  }

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }
  void prepare(const Bindings& bindings) override {
    if (plugin_.prepare != nullptr)
      check(plugin_, plugin_.prepare(runner_.get(), bindings.tensors.data()));
  }
  void launch(const Bindings& bindings) override {
    check(plugin_, plugin_.launch(runner_.get(), bindings.tensors.data(), bindings.workspace));
  }

 private:
  const dnnbench_plugin& plugin_;
  std::shared_ptr<const ProblemView> problem_;
  std::unique_ptr<void, void (*)(void*)> runner_;
  std::int64_t workspace_bytes_ = 0;
};

Candidate to_candidate(const dnnbench_algorithm& algorithm) {
  const auto has = [&](std::uint32_t flag) { return (algorithm.flags & flag) != 0; };
  Candidate candidate;
  candidate.name = algorithm.name != nullptr ? algorithm.name : "";
  candidate.recommended = true;
  candidate.deterministic = has(DNNBENCH_DETERMINISTIC);
  candidate.alignment = algorithm.alignment;
  if (algorithm.unsupported != nullptr) {
    candidate.unsupported =
        *algorithm.unsupported != '\0' ? algorithm.unsupported : "the plugin gave no reason";
  }
  Arithmetic& arithmetic = candidate.arithmetic;
  arithmetic.fast_accumulation = has(DNNBENCH_FAST_ACCUMULATION);
  arithmetic.narrow_range = has(DNNBENCH_NARROW_RANGE);
  arithmetic.short_functions = has(DNNBENCH_11_BIT_FUNCTIONS);
  arithmetic.tensor_cores = has(DNNBENCH_TENSOR_CORES) || arithmetic.fast_accumulation;
  if (has(DNNBENCH_TF32_INPUTS)) arithmetic.operands = Operands::tf32;
  arithmetic.narrow_accumulator = has(DNNBENCH_16_BIT_ACCUMULATOR);
  if (has(DNNBENCH_16_BIT_PARTIAL_SUMS)) arithmetic.narrow_partial_sums = kUnknownPartialSums;
  if (has(DNNBENCH_WINOGRAD_F2)) arithmetic.transform = Transform::winograd2;
  if (has(DNNBENCH_FFT)) arithmetic.transform = Transform::fft;
  if (has(DNNBENCH_WINOGRAD_F4)) arithmetic.transform = Transform::winograd4;
  arithmetic.narrow_transform =
      has(DNNBENCH_SHORT_TRANSFORM) && arithmetic.transform != Transform::none;
  return candidate;
}

class PluginBackend final : public Backend {
 public:
  PluginBackend(const dnnbench_plugin& plugin, void* library, std::string path,
                const BackendOptions& options)
      : plugin_(plugin),
        list_knobs_(exported<decltype(dnnbench_list_knobs)>(library, "dnnbench_list_knobs")),
        path_(std::move(path)) {
    const dnnbench_device* device = nullptr;
    if (plugin.open != nullptr) check(plugin, plugin.open(options.device, &device));
    const auto address = exported<decltype(dnnbench_pci_address)>(library, "dnnbench_pci_address");
    if (device != nullptr)
      device_ = make_plugin_device(plugin, *device, address != nullptr ? address() : nullptr);
  }

  std::string name() const override { return plugin_.name; }
  Device* device() override { return device_ ? device_.get() : &host_device(); }
  std::vector<LibraryInfo> libraries() const override {
    return {
        {plugin_.name, plugin_.library_version != nullptr ? plugin_.library_version : "", path_}};
  }

  std::vector<Candidate> offer(const Operator& op) override {
    const auto problem = std::make_shared<const ProblemView>(op);
    std::vector<Candidate> candidates;
    check(plugin_,
          plugin_.offer(
              problem->get(), &candidates, [](void* list, const dnnbench_algorithm* algorithm) {
                static_cast<std::vector<Candidate>*>(list)->push_back(to_candidate(*algorithm));
              }));
    const auto* formula = dynamic_cast<const Formula*>(&op);
    for (Candidate& candidate : candidates) {
      if (!is_valid_name(candidate.name.c_str()) ||
          std::ranges::count(candidates, candidate.name, &Candidate::name) > 1) {
        throw Error(
            "the algorithm name {} is repeated, or has more than letters, digits and _-+=:.",
            quote(candidate.name));
      }
      if (candidate.alignment < 0 || candidate.alignment > 4096 ||
          (candidate.alignment & (candidate.alignment - 1)) != 0) {
        throw Error("the alignment of {} is not a power of two up to 4096", candidate.name);
      }
      candidate.arithmetic.own_dropout = formula != nullptr && formula->dropout_rate();
      candidate.build = builder(problem, candidate.name);
    }
    return candidates;
  }

  std::vector<Space> spaces(const Operator& op) override {
    std::vector<Space> all;
    if (list_knobs_ == nullptr) return all;
    const auto problem = std::make_shared<const ProblemView>(op);
    for (const Candidate& base : offer(op)) {
      Space space{base.name};
      list_knobs_(problem->get(), base.name.c_str(), &space.knobs,
                  [](void* list, const char* knob, const std::int64_t* values, std::int32_t count) {
                    static_cast<std::vector<Knob>*>(list)->push_back(
                        {is_valid_name(knob) ? knob + std::string("=") : "",
                         Dims(values, values + std::max(count, 0))});
                  });
      if (std::ranges::any_of(space.knobs, [](const Knob& knob) {
            return knob.label.empty() || knob.values.empty();
          }))
        throw Error("a knob of {} has no values, or no valid name", base.name);
      if (space.knobs.empty() || !base.unsupported.empty()) continue;
      space.configure = [this, problem, base, space](const Choice& choice) {
        for (std::size_t i = 0; i < choice.size(); ++i) {
          if (choice[i] && std::ranges::count(space.knobs[i].values, choice[i]) == 0)
            throw Unsupported("the knob {} has no such value", space.knobs[i].label);
        }
        Candidate candidate = base;
        candidate.build = builder(problem, space.name_of(choice));
        return candidate;
      };
      all.push_back(std::move(space));
    }
    return all;
  }

 private:
  std::function<std::unique_ptr<Runner>()> builder(
      const std::shared_ptr<const ProblemView>& problem, const std::string& name) const {
    return [this, problem, name] { return std::make_unique<PluginRunner>(plugin_, problem, name); };
  }

  const dnnbench_plugin& plugin_;
  decltype(&dnnbench_list_knobs) list_knobs_;
  std::string path_;
  std::unique_ptr<Device> device_;
};

}  // namespace

void check(const dnnbench_plugin& plugin, dnnbench_status status) {
  if (status == DNNBENCH_OK) return;
  const char* const said = plugin.last_error != nullptr ? plugin.last_error() : nullptr;
  const std::string reason =
      said != nullptr && *said != '\0'
          ? said
          : fmt::format("the plugin returned status {}", static_cast<int>(status));
  if (status == DNNBENCH_UNSUPPORTED) throw Unsupported("{}", reason);
  if (status == DNNBENCH_OUT_OF_MEMORY) throw OutOfMemory("{}", reason);
  if (status == DNNBENCH_DEVICE_LOST) throw DeviceLost("{}", reason);
  throw Error("{}", reason);
}

std::unique_ptr<Backend> load_plugin(const std::string& path, const BackendOptions& options) {
  void* const library = open_plugin(path);
  const auto entry = exported<decltype(dnnbench_get_plugin)>(library, "dnnbench_get_plugin");
  const dnnbench_plugin* const plugin = entry != nullptr ? entry() : nullptr;
  if (plugin == nullptr) {
    throw InputError(
        "{} is not a dnnbench plugin: it has no dnnbench_get_plugin() that returns one", path);
  }
  if (plugin->version != DNNBENCH_PLUGIN_VERSION) {
    throw InputError(
        "{} was built for plugin version {}, but this dnnbench needs {}; rebuild it "
        "against this release's dnnbench/plugin.h",
        path, plugin->version, DNNBENCH_PLUGIN_VERSION);
  }
  if (!is_valid_name(plugin->name) || plugin->offer == nullptr || plugin->create == nullptr ||
      plugin->launch == nullptr || plugin->destroy == nullptr) {
    throw InputError("{} lacks a valid name, offer(), create(), launch() or destroy()", path);
  }
  return std::make_unique<PluginBackend>(
      *plugin, library, std::filesystem::absolute(path).lexically_normal(), options);
}

int count_plugin_devices(const std::string& path) {
  const auto count =
      exported<decltype(dnnbench_count_devices)>(open_plugin(path), "dnnbench_count_devices");
  return count != nullptr ? std::clamp(count(), 0, 1024) : 1;
}

}  // namespace dnnbench
