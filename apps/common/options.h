// The parser of command lines. CLI11 is slow to compile, so one file alone includes this.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "common/command_line.h"

namespace dnnbench {

inline constexpr std::string_view kExitCodes =
    "Exit codes: 0 all passed, 1 a finding, 2 bad input, 3 no verdict.";

inline double parse_positive(const std::string& text, const std::string& what) {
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

  void words(const std::string& name, const std::string& help, const Strings& valid,
             Strings& target) {
    each(name, "WORD,...", fmt::format("{}: {}", help, join(valid, ", ")),
         [=, &target](const std::string& given) {
           for (const std::string& word : split(lower_case(given), ',')) {
             if (std::ranges::count(valid, word) == 0)
               throw InputError("unknown {} {}; {}", name, quote(word), suggest(word, valid));
             target.push_back(word);
           }
         });
  }

  void flag(const std::string& name, const std::string& help, bool& target) {
    scope(app_.add_flag(name, target, help));
  }

  // Words after a command that takes files go to `files`. Returns the command, or nothing if --help
  // or --version has been answered.
  std::optional<std::string> parse(int argc, char** argv, Strings& files) {
    // What follows "--" is taken as it is.
    char** const end = std::find(argv + 1, argv + argc, std::string_view("--"));
    try {
      app_.parse(static_cast<int>(end - argv), argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see {} --help", error.what(), program_.name);
    }
    std::string command = take_command(files);
    if (end + 1 < argv + argc) {
      if (std::ranges::count(program_.commands_with_files, command) == 0)
        throw InputError("unexpected {} after --", quote(end[1]));
      files.insert(files.end(), end + 1, argv + argc);
    }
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

  std::string take_command(Strings& files) const {
    std::string command;
    for (const std::string& word : app_.remaining()) {
      if (word.starts_with('-') && command == "capture")
        throw InputError("put -- before the program: dnnbench capture -- PROGRAM ARGUMENTS");
      if (word.starts_with('-') && word != "-") {
        Strings names{"--help", "--version"};
        for (const auto& entry : scopes_) names.push_back(entry.first->get_name());
        throw InputError("unknown option {}; {}", quote(word),
                         suggest(word.substr(0, word.find('=')), names));
      }
      if (std::ranges::count(program_.commands_with_files, command) > 0) {
        files.push_back(word);
        continue;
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

}  // namespace dnnbench
