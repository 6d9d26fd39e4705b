#include "common/command_line.h"

#include <algorithm>
#include <cstdio>
#include <limits>

#include "backend/catalog.h"
#include "common/options.h"
#include "core/files.h"
#include "fleet/shards.h"
#include "import/import.h"
#include "import/readers.h"
#include "render/formats.h"

namespace dnnbench {
namespace {

constexpr int kRoundsForAGate = 10;

// Its defaults differ from ours, so it is not run unseen.
void answer_benchdnn_descriptor(const Family& family, const std::string& spec) {
  if (const std::string ours = benchdnn_translation(family.name, spec); !ours.empty())
    throw InputError("{} is benchdnn's descriptor; without a bias, it is --{} {}", quote(spec),
                     family.name, shell_word(ours));
}

void declare_problems(Options& options, Invocation& call) {
  options.section("Problems", {"", "list", "dump", "ab", "qualify"});
  for (const Family& family : families()) {
    options.each(
        "--" + family.name, "SPEC", "A problem, such as " + family.example,
        [&](const std::string& spec) {
          answer_benchdnn_descriptor(family, spec);
          call.problems.lines.push_back(
              {family.name + " " + spec, fmt::format("--{} {}", family.name, quote(spec))});
        });
  }
  options.each("--suite", "NAME|FILE|-",
               "One that 'dnnbench list' names, a file of problems, or a log",
               [&](const std::string& name) {
                 Suite suite = load_suite(name);
                 std::ranges::move(suite.lines, std::back_inserter(call.problems.lines));
                 std::ranges::move(suite.notes, std::back_inserter(call.problems.notes));
                 std::ranges::move(suite.refusals, std::back_inserter(call.problems.refusals));
                 call.suites.push_back(name == "-" ? "/dev/stdin" : name);
               });
  options.section("Problems", {"", "list", "dump", "fuzz", "ab", "qualify"});
  options.list("--dtype", "TYPE", "f64, f32, tf32, f16, bf16, f8e4m3, f8e5m2, i8",
               call.sweep.dtypes);
  options.list("--layout", "ORDER", "nchw, nhwc, any other order, nchw4, nchw32",
               call.sweep.layouts);
  options.list("--pass", "PASS", "fwd, bwd-data, bwd-filter, infer, train, bwd, all",
               call.sweep.passes);
  options.list("--batch", "N", "Batch sizes; these four lists multiply the problems",
               call.sweep.batches);
  options.value("--shard", "I/N",
                "Run only this part of the problems; 'dnnbench report' merges the parts",
                [&](const std::string& text) { call.shard = parse_shard(text); });
  options.only_for({"", "list"});
}

void declare_algorithms(Options& options, Settings& settings) {
  options.section("Algorithms", {"", "list", "fuzz", "ab", "qualify"});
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
  options.only_for({"", "fuzz", "ab"});
  options.integer("--device", "Which GPU (0)", settings.device, 0, 1023);
  options.only_for({"", "list", "fuzz", "ab"});
  options.each("--library-path", "DIR", "Look here first for cuDNN, cuBLAS and oneDNN",
               [&](const std::string& directory) {
                 if (!std::filesystem::is_directory(directory))
                   throw InputError("--library-path {} is not a directory", quote(directory));
                 settings.library_path.push_back(directory);
               });
  options.integer("--threads", "CPU threads (all, up to 64)", settings.threads, 1, 1024);
  options.only_for({"", "list", "fuzz", "selftest", "dump", "verify", "ab", "qualify"});
}

void declare_checking(Options& options, Settings& settings) {
  options.section("Checking", {"", "fuzz", "ab", "qualify"});
  options.integer("--seed", "Seeds the test data (0)", settings.check.seed, 0,
                  std::numeric_limits<std::int64_t>::max());
  options.only_for({"", "fuzz", "selftest", "dump", "ab", "qualify"});
  options.integer("--repeat", fmt::format("Launches per probe ({})", settings.check.repeat),
                  settings.check.repeat, 1, 1'000'000);
  options.flag("--align",
               "Give tensors only the least alignment that each algorithm claims to accept",
               settings.check.misalign);
  options.text("--inputs", "DIR", "Use NAME.npy files from here instead of generated inputs",
               settings.inputs);
  options.only_for({"", "dump", "ab"});
  options.number("--reference-budget", "GFLOP",
                 "Check larger problems on a sample of their elements (2000)",
                 settings.check.reference_gflop);
  options.number("--timeout", "SECONDS", "For one step of one algorithm (120)",
                 settings.timeout_seconds);
  options.only_for({"", "list", "fuzz", "ab", "qualify"});
}

// A bare number below 1 could be a share or a percentage.
double parse_percent(const std::string& text, const std::string& option) {
  const bool marked = text.ends_with('%');
  const double percent =
      parse_positive(std::string(trim(text.substr(0, text.size() - (marked ? 1 : 0)))), option);
  if (percent < 1 && !marked)
    throw InputError("{0} {1} is ambiguous; write {2:g}% or {1}%", option, text, 100 * percent);
  return percent / 100;
}

void declare_tolerance(Options& options, Invocation& call) {
  options.value(
      "--tolerance", "PERCENT",
      "How far a device may fall behind its peers or a known-good one (8%)",
      [&](const std::string& text) { call.tolerance = parse_percent(text, "--tolerance"); });
}

void declare_gate(Options& options, Invocation& call) {
  options.section("Gating", {"", "compare", "ab"});
  options.text("--baseline", "FILE",
               "Compare with this report; without a problem, run its problems", call.baseline);
  options.only_for({""});
  options.value(
      "--threshold", "PERCENT", "The slowdown that fails (5%)",
      [&](const std::string& text) { call.gate.threshold = parse_percent(text, "--threshold"); });
  options.words("--fail-on", "Also fail on", {"lost-algorithm", "workspace", "old-failure"},
                call.gate.fail_on);
  options.words("--allow", "Accept", {"missing", "other-device", "other-timing"},
                call.gate.allowed);
  options.text("--a", "DIR", "For ab: where the old build of the library lies", call.builds[0]);
  options.only_for({"ab"});
  options.text("--b", "DIR", "And the new one", call.builds[1]);
  options.only_for({"ab"});
}

void declare_output(Options& options, Invocation& call) {
  options.section("Output", {"", "list", "verify", "compare", "ab", "report", "qualify"});
  for (const Format& format : formats()) {
    options.value(std::string(format.option), "FILE|-", std::string(format.help),
                  [&](const std::string& path) { call.outputs.push_back({&format, path}); });
    if (&format == formats().data())
      options.only_for(
          {"", "list", "verify", "compare", "ab", "report", "fuzz", "selftest", "qualify"});
  }
  options.flag("--resume",
               "Go on with a run that was cut short, from the journal beside its report",
               call.resume);
  options.only_for({""});
  options.text("--known-failures", "FILE",
               "Lines of PROBLEM | ALGORITHM | REASON, which then do not fail",
               call.known_failures);
  options.only_for({"", "compare", "ab", "report", "qualify"});
  options.flag("-v,--verbose", "Name every algorithm that did not run, and every unchanged time",
               call.verbose);
  options.only_for(
      {"", "list", "verify", "compare", "ab", "report", "fuzz", "selftest", "qualify"});
}

void declare_bench(Options& options, Invocation& call) {
  Settings& settings = call.settings;
  options.section("Timing", {"", "ab"});
  options.value("--cache", "warm|cold", "Whether caches are flushed before each sample (warm)",
                [&](const std::string& mode) {
                  if (mode != "warm" && mode != "cold")
                    throw InputError("unknown --cache {}; {}", quote(mode),
                                     suggest(mode, {"warm", "cold"}));
                  settings.cache = mode == "cold" ? Cache::cold : Cache::warm;
                });
  options.number("--max-time", "SECONDS",
                 "Sampling time per algorithm, unless it converges sooner (0.15)",
                 settings.race.budget_seconds);
  options.integer("--rounds",
                  "Workers that time the best and the default (10 for a report or a gate, else 1)",
                  call.rounds, 1, 1000);
  options.number("--search", "SECONDS",
                 "Per problem, try knobs beyond the heuristics' lists for this long",
                 settings.search_seconds);
  options.only_for({""});
  options.text("--save-plans", "FILE", "Write each problem's verified winner, for --plans",
               call.save_plans);
  options.only_for({""});
  declare_gate(options, call);
  options.section("For report", {"report"});
  options.list("--expect-nodes", "HOST", "Fail if one of these has not reported",
               call.expected_nodes);
  declare_tolerance(options, call);
  options.section("For list", {"list"});
  options.text("--target", "h100|FILE.json",
               "List cuDNN's engines for this GPU, without having one", settings.target);
}

void declare_check(Options& options, Invocation& call) {
  options.section("For qualify", {"qualify"});
  options.value("--level", "LEVEL", "quick (a minute), standard (ten), or soak for --seconds",
                [&](const std::string& level) {
                  const Strings levels{"quick", "standard", "soak"};
                  call.level = lower_case(level);
                  if (std::ranges::count(levels, call.level) == 0)
                    throw InputError("unknown --level {}; {}", quote(level),
                                     suggest(level, levels));
                });
  options.integer("--expect-devices", "Fail if there are fewer", call.expected_devices, 1, 1024);
  options.text("--limits", "FILE", "Bounds on the figures, or the report of a known-good device",
               call.limits);
  declare_tolerance(options, call);
  options.section("For qualify, dump and verify", {"qualify", "dump", "verify"});
  options.text("--dir", "DIR", "Where the evidence goes, or the tensors are exchanged",
               call.directory);
  options.list("--arithmetic", "WORD",
               "What the outside code uses, such as tensor-cores or winograd4", call.arithmetic);
  options.only_for({"dump"});
  options.section("For fuzz and selftest", {"fuzz", "selftest"});
  options.integer("--count", "Random problems (1000), or rounds of the self-test (1)", call.count,
                  1, 1'000'000'000);
  options.number("--seconds", "SECONDS", "Fuzz, or qualify, for this long", call.seconds);
  options.only_for({"fuzz", "qualify"});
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
  call.named_backends = !settings.backends.empty();
  if (settings.backends.empty()) settings.backends = default_backends();
  if (call.command.empty() && call.baseline.empty() && call.gate != GateOptions{})
    throw InputError("--threshold, --fail-on and --allow need a --baseline to compare with");
  const bool kept = !call.outputs.empty() || !call.baseline.empty() || call.command == "ab";
  settings.rounds = static_cast<int>(
      call.rounds.value_or(kept && settings.mode == Mode::bench ? kRoundsForAGate : 1));
  if (call.shard && !call.baseline.empty())
    throw InputError("--shard does not go with --baseline; merge the shards, and then compare");
  if (!settings.plans.empty() && settings.search_seconds > 0)
    throw InputError("--plans runs no sweep, so it does not go with --search");
  Strings taken = call.suites;
  taken.insert(taken.end(), {settings.target, settings.plans, call.directory + "/problem.json"});
  std::ranges::copy_if(settings.backends, std::back_inserter(taken), is_plugin_path);
  taken.insert(taken.end(), {call.baseline, call.known_failures, call.limits});
  for (const std::string& file : call.files)
    taken.insert(taken.end(), {file, file + "/report.json"});
  if (std::ranges::count(call.outputs, "-", &Output::path) > 1)
    throw InputError("only one form of the report can go to standard output");
  for (const auto& [format, path] : call.outputs)
    claim_output(format->option, path == "-" ? "" : path, taken);
  claim_output("--save-plans", call.save_plans, taken);
  if (call.command.empty()) claim_output("the journal", journal_path(call), taken);
}

}  // namespace

std::string journal_path(const Invocation& call) {
  const auto file = std::ranges::find_if(call.outputs, [](const Output& output) {
    return output.path != "-" && !is_stream(output.path);
  });
  return file != call.outputs.end() ? file->path + ".journal" : "";
}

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
    declare_output(options, call);

    const std::optional<std::string> command = options.parse(argc, argv, call.files);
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
