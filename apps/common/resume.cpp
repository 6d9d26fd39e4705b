#include "common/resume.h"

#include "core/files.h"
#include "gate/compare.h"

namespace dnnbench {
namespace {

// Throws InputError with the first difference.
void require_same_run(const JournalContents& journal, const std::vector<Problem>& problems,
                      const Report& report) {
  const Report& earlier = journal.report;
  const auto require = [](std::string_view what, const std::string& before,
                          const std::string& now) {
    if (before != now) throw InputError("its {} was {}, and is now {}", what, before, now);
  };
  if (const std::string difference = first_difference(earlier.settings, report.settings);
      !difference.empty())
    throw InputError("{}", difference);
  require("device", devices_text(earlier.environment), devices_text(report.environment));
  require("set of libraries", libraries_text(earlier.environment),
          libraries_text(report.environment));
  for (std::size_t i = 0; i < report.environment.libraries.size(); ++i) {
    const LibraryInfo& library = report.environment.libraries[i];
    if (library.stamp != earlier.environment.libraries.at(i).stamp)
      throw InputError("{} has changed since", library.path);
  }
  require("version of dnnbench", earlier.environment.version, report.environment.version);
  // A scheduler may hand a requeued job another card of the same kind.
  const auto variables = [](Environment environment) {
    environment.variables.erase("CUDA_VISIBLE_DEVICES");
    return environment.variables;
  };
  if (variables(earlier.environment) != variables(report.environment))
    throw InputError("its libraries had other environment variables");
  const auto text = [](const Problem& problem) { return problem.op->to_string(); };
  if (journal.workload != workload_digest(problems) || earlier.results.size() > problems.size() ||
      !std::equal(earlier.results.begin(), earlier.results.end(), problems.begin(),
                  [&](const ProblemResult& result, const Problem& problem) {
                    return text(result.problem) == text(problem);
                  }))
    throw InputError("it had other problems");
}

}  // namespace

std::unique_ptr<Journal> open_journal(const Invocation& call, const std::vector<Problem>& problems,
                                      Report& report, Console& console) {
  const std::string path = call.command.empty() ? journal_path(call) : "";
  if (path.empty() && call.resume)
    throw InputError("--resume needs the --json FILE of the run that it goes on with");
  if (path.empty()) return nullptr;
  auto journal = std::make_unique<Journal>(path);
  const std::string text = read_file(path);
  JournalContents contents;
  if (call.resume && !text.empty()) {
    try {
      if (!is_journal(text)) throw InputError("it is no journal");
      contents = parse_journal(text);
      if (contents.intact > 0) require_same_run(contents, problems, report);
    } catch (const InputError& error) {
      throw InputError("cannot resume from {}: {}; leave out --resume to start again", path,
                       error.what());
    }
    report.results = std::move(contents.report.results);
    console.note(fmt::format("resuming after {} of {}", report.results.size(),
                             counted(std::ssize(problems), "problem")));
  } else if (call.resume) {
    console.note(fmt::format("there is no {}, so the run starts from the beginning", path));
  } else if (!text.empty()) {
    replace_file(path + ".old", text);
    console.note(fmt::format(
        "an unfinished run had left {0}, which is now {0}.old; --resume would have gone on with it",
        path));
  }
  journal->start(report, workload_digest(problems), contents.intact);
  return journal;
}

}  // namespace dnnbench
