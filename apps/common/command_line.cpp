#include "common/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <limits>

#include "backend/catalog.h"
#include "core/files.h"

namespace dnnbench {
namespace {

constexpr std::string_view kExitCodes =
    "Exit codes: 0 all passed, 1 a finding, 2 bad input, 3 no verdict.";

double parse_positive(const std::string& text, const std::string& what) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !(value > 0 && value <= 1e9)) {
    throw InputError("{} must be a number above 0 and up to 1e9, not {}", what, quote(text));
  }
  return value;
}

// Declares options, each with the commands that it applies to. "" is the main job.
class Options {
 public:
  explicit Options(const Program& program)
      : app_(program.description, program.name), program_(program) {
    app_.footer(fmt::format("{}\n{}", program.examples, kExitCodes));
    app_.set_version_flag("--version", program.name + " " DNNBENCH_VERSION);
    app_.allow_extras();
    app_.get_formatter()->column_width(28);
  }

  void section(std::string title, Strings commands) {
    title_ = std::move(title);
    commands_ = std::move(commands);
  }
  void only_for(Strings commands) { scopes_.back().second = std::move(commands); }

  void value(const std::string& name, const std::string& kind, const std::string& help,
             const std::function<void(const std::string&)>& store) {
    const auto checked_store = [name, store](const std::string& text) {
      if (text.empty() || text.starts_with("--")) throw InputError("{} needs a value", name);
      store(text);
    };
    scope(app_.add_option_function<std::string>(name, checked_store, help)->type_name(kind));
  }

  void text(const std::string& name, const std::string& kind, const std::string& help,
            std::string& target) {
    value(name, kind, help, [&target](const std::string& given) { target = given; });
  }

  template <class Integer>
  void integer(const std::string& name, const std::string& help, Integer& target,
               std::int64_t least, std::int64_t most) {
    value(name, "N", help, [=, &target](const std::string& given) {
      if constexpr (std::is_integral_v<Integer>) {
        target = static_cast<Integer>(parse_integer(given, name, least, most));
      } else {
        target = parse_integer(given, name, least, most);
      }
    });
  }

  template <class Number>
  void number(const std::string& name, const std::string& kind, const std::string& help,
              Number& target) {
    value(name, kind, help,
          [name, &target](const std::string& given) { target = parse_positive(given, name); });
  }

  // Repeatable; `store` sees the values in the order of the command line, across options too.
  void each(const std::string& name, const std::string& kind, const std::string& help,
            const std::function<void(const std::string&)>& store) {
    value(name, kind, help, store);
    scopes_.back().first->trigger_on_parse();
  }

  void list(const std::string& name, const std::string& kind, const std::string& help,
            Strings& target) {
    each(name, kind + ",...", help, [name, &target](const std::string& given) {
      for (std::string& piece : split(given, ',')) {
        if (piece.empty()) throw InputError("{} {} has an empty value", name, quote(given));
        if (std::ranges::count(target, piece) == 0) target.push_back(std::move(piece));
      }
    });
  }

  void flag(const std::string& name, const std::string& help, bool& target) {
    scope(app_.add_flag(name, target, help));
  }

  // Returns the command, or nothing if --help or --version has been answered.
  std::optional<std::string> parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see {} --help", error.what(), program_.name);
    }
    std::string command = take_command();
    for (const auto& [option, commands] : scopes_) {
      if (option->count() > 0 && std::ranges::count(commands, command) == 0) {
        throw InputError("{} does not apply to '{}'", option->get_name(),
                         trim(program_.name + " " + command));
      }
    }
    return command;
  }

 private:
  void scope(CLI::Option* option) { scopes_.emplace_back(option->group(title_), commands_); }

  std::string take_command() const {
    std::string command;
    for (const std::string& word : app_.remaining()) {
      if (word.starts_with('-')) {
        Strings names{"--help", "--version"};
        for (const auto& entry : scopes_) names.push_back(entry.first->get_name());
        throw InputError("unknown option {}; {}", quote(word),
                         suggest(word.substr(0, word.find('=')), names));
      }
      if (!command.empty() || std::ranges::count(program_.commands, word) == 0) {
        throw InputError(
            "unexpected {}; as a command, {} (a problem follows --conv, quoted if it has spaces)",
            quote(word), suggest(word, program_.commands));
      }
      command = word;
    }
    return command;
  }

  CLI::App app_;
  const Program& program_;
  std::string title_;
  Strings commands_;
  std::vector<std::pair<CLI::Option*, Strings>> scopes_;
};

void declare_problems(Options& options, Invocation& call) {
  options.section("Problems", {"", "list", "dump"});
  for (const Family& family : families()) {
    options.each("--" + family.name, "SPEC", "A problem, such as " + family.example,
                 [&](const std::string& spec) {
                   call.lines.push_back({family.name + " " + spec,
                                         fmt::format("--{} {}", family.name, quote(spec))});
                 });
  }
  options.each("--suite", "NAME|FILE|-", "Built in: " + join(built_in_suites(), ", "),
               [&](const std::string& name) {
                 std::ranges::move(load_suite(name), std::back_inserter(call.lines));
                 call.suites.push_back(name == "-" ? "/dev/stdin" : name);
               });
  options.section("Problems", {"", "list", "dump", "fuzz"});
  options.list("--dtype", "TYPE", "f64, f32, tf32, f16, bf16, f8e4m3, f8e5m2, i8",
               call.sweep.dtypes);
  options.list("--layout", "ORDER", "nchw, nhwc, any other order, nchw4, nchw32",
               call.sweep.layouts);
  options.list("--pass", "PASS", "fwd, bwd-data, bwd-filter, infer, train, bwd, all",
               call.sweep.passes);
  options.list("--batch", "N", "Batch sizes; these four lists multiply the problems",
               call.sweep.batches);
}

void declare_algorithms(Options& options, Settings& settings) {
  options.section("Algorithms", {"", "list", "fuzz"});
  options.list("--backend", "NAME", "cudnn, cublas, onednn, cpu, or a plugin's path",
               settings.backends);
  options.list("--algo", "GLOB", "Only these ids; 'default' is each backend's first choice",
               settings.algos);
  options.list("--exclude", "GLOB", "Not these ids", settings.excludes);
  options.flag("--deterministic", "Only algorithms that declare themselves deterministic",
               settings.deterministic);
  options.value("--workspace-limit", "SIZE", "Skip algorithms that need more (4GiB)",
                [&](const std::string& size) { settings.workspace_limit = parse_bytes(size); });
  options.text("--plans", "FILE", "Run only the saved winners; without a problem, all of them",
               settings.plans);
  options.only_for({""});
  options.value("--launch", "direct|graph",
                "Call the library, or replay a CUDA graph of the call (direct)",
                [&](const std::string& mode) {
                  if (mode != "direct" && mode != "graph")
                    throw InputError("unknown --launch {}; {}", quote(mode),
                                     suggest(mode, {"direct", "graph"}));
                  settings.graph_launch = mode == "graph";
                });
  options.only_for({"", "fuzz"});
  options.integer("--device", "Which GPU (0)", settings.device, 0, 1023);
  options.each("--library-path", "DIR", "Look here first for cuDNN, cuBLAS and oneDNN",
               [&](const std::string& directory) {
                 if (!std::filesystem::is_directory(directory))
                   throw InputError("--library-path {} is not a directory", quote(directory));
                 settings.library_path.push_back(directory);
               });
  options.integer("--threads", "CPU threads (all, up to 64)", settings.threads, 1, 1024);
  options.only_for({"", "list", "fuzz", "selftest", "dump", "verify"});
}

void declare_checking(Options& options, Settings& settings) {
  options.section("Checking", {"", "fuzz"});
  options.integer("--seed", "Seeds the test data (0)", settings.check.seed, 0,
                  std::numeric_limits<std::int64_t>::max());
  options.only_for({"", "fuzz", "selftest", "dump"});
  options.integer("--repeat", fmt::format("Launches per probe ({})", settings.check.repeat),
                  settings.check.repeat, 1, 1'000'000);
  options.flag("--align",
               "Give tensors only the least alignment that each algorithm claims to accept",
               settings.check.misalign);
  options.text("--inputs", "DIR", "Use NAME.npy files from here instead of generated inputs",
               settings.inputs);
  options.only_for({"", "dump"});
  options.number("--reference-budget", "GFLOP",
                 "Check larger problems on a sample of their elements (2000)",
                 settings.check.reference_gflop);
  options.number("--timeout", "SECONDS", "For one step of one algorithm (120)",
                 settings.timeout_seconds);
  options.only_for({"", "list", "fuzz"});
}

void declare_bench(Options& options, Invocation& call) {
  Settings& settings = call.settings;
  options.section("Timing", {""});
  options.value("--cache", "warm|cold", "Whether caches are flushed before each sample (warm)",
                [&](const std::string& mode) {
                  if (mode != "warm" && mode != "cold")
                    throw InputError("unknown --cache {}; {}", quote(mode),
                                     suggest(mode, {"warm", "cold"}));
                  settings.cache = mode == "cold" ? Cache::cold : Cache::warm;
                });
  options.number("--max-time", "SECONDS",
                 "Sampling time per algorithm, unless it converges sooner (0.25)",
                 settings.race.budget_seconds);
  options.number("--search", "SECONDS",
                 "Per problem, try knobs beyond the heuristics' lists for this long",
                 settings.search_seconds);
  options.text("--save-plans", "FILE", "Write each problem's verified winner, for --plans",
               call.save_plans);
  options.section("For list", {"list"});
  options.text("--target", "h100|FILE.json",
               "List cuDNN's engines for this GPU, without having one", settings.target);
}

void declare_check(Options& options, Invocation& call) {
  options.section("For dump and verify", {"dump", "verify"});
  options.text("--dir", "DIR", "Where the tensors are exchanged", call.directory);
  options.list("--arithmetic", "WORD",
               "What the outside code uses, such as tensor-cores or winograd4", call.arithmetic);
  options.only_for({"dump"});
  options.section("For fuzz and selftest", {"fuzz", "selftest"});
  options.integer("--count", "Random problems (1000), or rounds of the self-test (1)", call.count,
                  1, 1'000'000'000);
  options.number("--seconds", "SECONDS", "Fuzz for this long", call.seconds);
  options.only_for({"fuzz"});
  options.list("--family", "NAME", "Only these, such as conv or matmul (all)", call.families);
}

// `taken` holds the files that the run reads or writes.
void claim_output(std::string_view option, const std::string& path, Strings& taken) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  require_writable(path);
  for (const std::string& other : taken) {
    std::error_code ignored;
    const auto resolved = [&](const std::string& file) {
      return fs::weakly_canonical(fs::absolute(file, ignored), ignored);
    };
    if (fs::equivalent(other, path, ignored) ||
        (!fs::exists(path, ignored) && resolved(other) == resolved(path)))
      throw InputError("{} {} would overwrite an input or another output of this run", option,
                       path);
  }
  taken.push_back(path);
}

void complete(Invocation& call) {
  Settings& settings = call.settings;
  if (call.command == "list") settings.mode = Mode::list;
  if (!settings.target.empty()) {
    load_target(settings.target);
    if (settings.backends.empty()) settings.backends = {"cudnn"};
    if (std::ranges::any_of(settings.backends, [](const std::string& name) {
          return name != "cudnn" && name != "cublas";
        }))
      throw InputError("--target works with the backends cudnn and cublas alone");
  }
  for (std::string& backend : settings.backends) {
    if (is_plugin_path(backend)) continue;
    backend = lower_case(backend);
    module_path(backend);
  }
  if (settings.backends.empty()) settings.backends = default_backends();
  if (!settings.plans.empty() && settings.search_seconds > 0)
    throw InputError("--plans runs no sweep, so it does not go with --search");
  Strings taken = call.suites;
  taken.insert(taken.end(), {settings.target, settings.plans, call.directory + "/problem.json"});
  std::ranges::copy_if(settings.backends, std::back_inserter(taken), is_plugin_path);
  if (call.json != "-") claim_output("--json", call.json, taken);
  claim_output("--save-plans", call.save_plans, taken);
}

}  // namespace

int run_program(const Program& program, int argc, char** argv) {
  try {
    Invocation call;
    call.settings.mode = program.mode;
    call.settings.check.repeat = default_repeat(program.mode);
    Options options(program);
    declare_problems(options, call);
    declare_algorithms(options, call.settings);
    declare_checking(options, call.settings);
    program.mode == Mode::bench ? declare_bench(options, call) : declare_check(options, call);
    options.section("Output", {"", "list", "fuzz", "selftest", "verify"});
    options.text("--json", "FILE|-", "Write the report as JSON", call.json);
    options.flag("-v,--verbose", "Name every algorithm that did not run, with the reason",
                 call.verbose);

    const std::optional<std::string> command = options.parse(argc, argv);
    if (!command) return kExitPassed;
    call.command = *command;
    complete(call);
    return program.run(call);
  } catch (const std::exception& error) {
    (void)std::fputs(fmt::format("{}: {}\n", program.name, error.what()).c_str(), stderr);
    return dynamic_cast<const InputError*>(&error) != nullptr ? kExitBadInput : kExitNoVerdict;
  }
}

}  // namespace dnnbench
