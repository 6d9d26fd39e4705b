// benchdnn's batch files and command lines: words, of which options stay until they are reset.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "import/benchdnn_options.h"
#include "import/onednn_descriptor.h"
#include "import/readers.h"

namespace dnnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDeepestBatch = 32;
constexpr std::int64_t kMostBatches = 100'000;
constexpr std::int64_t kMostRecords = 5'000'000;

class Batch : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    if (open_.empty()) enter(place.file);
    for (const std::string& word : words_of(line)) {
      if (word.starts_with('#')) break;
      // A backslash, alone or at the end of a word, joins its two neighbours.
      if (!joins_ && word != "\\") finish();
      if (word_.empty()) last_ = place;
      joins_ = word.ends_with('\\') && word_.size() < 1 << 20;
      word_.append(word, 0, word.size() - (joins_ ? 1 : 0));
    }
    return true;
  }

  void finish() override {
    const std::string word = std::exchange(word_, {});
    const Place place = last_;
    joins_ = false;
    if (!word.empty())
      word.starts_with('-') ? take_option(word, place) : take_descriptor(word, place);
  }

 private:
  void enter(const fs::path& file) {
    std::error_code ignored;
    open_.push_back(fs::weakly_canonical(file, ignored));
    const fs::path directory = open_.back().parent_path();
    if (std::ranges::count(directories_, directory) == 0) directories_.push_back(directory);
    // oneDNN keeps its files in a directory for each driver, and they do not name it.
    if (driver_.empty() && is_benchdnn_driver(directory.filename().string()))
      driver_ = directory.filename();
  }

  void include(const std::string& name, const Place& place) {
    std::error_code ignored;
    fs::path file = name;
    for (const fs::path& directory : directories_) {
      if (!fs::is_regular_file(file, ignored)) file = directory / name;
    }
    std::ifstream input;
    if (fs::is_regular_file(file, ignored)) input.open(file, std::ios::binary);
    if (!input.is_open())
      return harvest_.refuse(place, fmt::format("the batch file {} was not found", quote(name)));
    if (std::ranges::count(open_, fs::weakly_canonical(file, ignored)) > 0)
      throw InputError("{}: {} includes itself", place.text(), quote(name));
    if (open_.size() > kDeepestBatch)
      throw InputError("{}: batch files nest past {}", place.text(), kDeepestBatch);
    if (++batches_ > kMostBatches)
      throw InputError("{}: there are over {} inclusions", place.text(), kMostBatches);
    enter(file);
    const std::string label = file.string();
    for_each_line(input, label,
                  [this](std::string_view line, const Place& own) { read(line, own); });
    finish();
    open_.pop_back();
  }

  void take_option(const std::string& word, const Place& place) {
    const std::string name = lower_case(until(word.substr(word.starts_with("--") ? 2 : 1), "="));
    if (name == "batch") return include(std::string(after(word, "=")), place);
    if (name == "match") harvest_.note(place, "--match is ignored, so every problem imports");
    if (is_benchdnn_driver(name)) {
      driver_ = name;
    } else if (name == "reset") {
      options_.clear();
    } else if (word.starts_with("--") && !is_benchdnn_knob(name)) {
      options_[name] = lower_case(after(word, "="));
      if (options_.size() > 100)
        throw InputError("{}: there are over 100 options at once", place.text());
    }
  }

  void take_descriptor(const std::string& word, const Place& place) {
    const std::string descriptor = lower_case(word.substr(0, word.find_first_of("nN"))) +
                                   if_set(word.find_first_of("nN") != std::string::npos,
                                          "n" + word.substr(word.find_first_of("nN") + 1));
    const std::string driver = driver_.empty() ? benchdnn_driver_of(descriptor) : driver_;
    std::vector<BenchdnnOptions> choices;
    try {
      choices = benchdnn_choices(options_);
    } catch (const InputError& error) {
      return harvest_.refuse(place, error.what());
    }
    records_ += std::ssize(choices);
    if (records_ > kMostRecords)
      throw InputError("{}: there are over {} records", place.text(), kMostRecords);
    for (const BenchdnnOptions& choice : choices) {
      std::string key = fmt::format("{} {}", driver, descriptor);
      for (const auto& [name, value] : choice)
        key.append(" ").append(name).append("=").append(value);
      harvest_.take(key, place, Use::executed, [&](Reading& reading) {
        add_benchdnn_problem(reading, driver, choice, descriptor);
      });
    }
  }

  std::string word_;  // Held until the next one shows whether it goes on.
  bool joins_ = false;
  Place last_;
  std::string driver_;
  BenchdnnOptions options_;
  std::vector<fs::path> open_;
  std::vector<fs::path> directories_;
  std::int64_t batches_ = 0;
  std::int64_t records_ = 0;
};

class Commands : public Reader {
 public:
  using Reader::Reader;

  bool read(std::string_view line, const Place& place) override {
    line = trim(line);
    if (!batch_) {
      line = line.starts_with('#') ? "" : arguments_in(line);
      if (line.empty()) return false;
      batch_ = std::make_unique<Batch>(harvest_);
    }
    std::string words(until(line, "|>;`&"));
    const bool goes_on = words.ends_with('\\');
    // A shell's escape of the line's end, and the descriptor of a redirection.
    if (goes_on || (words.ends_with(" 2") && line.substr(words.size()).starts_with('>')))
      words.pop_back();
    std::erase_if(words, [](char letter) { return letter == '"' || letter == '\''; });
    batch_->read(words, place);
    if (!goes_on) finish();
    return true;
  }

  void finish() override {
    if (batch_) std::exchange(batch_, nullptr)->finish();
  }

 private:
  static std::string_view arguments_in(std::string_view line) {
    for (const std::string_view mark : {"__REPRO:", "benchdnn"}) {
      for (std::string_view rest = line; !(rest = after(rest, mark)).empty();) {
        if (rest.starts_with(".exe")) rest.remove_prefix(4);
        if (trim(rest) != rest && (trim(rest).starts_with('-') || trim(rest) == "\\"))
          return trim(rest);
      }
    }
    return {};
  }

  std::unique_ptr<Batch> batch_;
};

}  // namespace

std::unique_ptr<Reader> benchdnn_command_reader(Harvest& harvest) {
  return std::make_unique<Commands>(harvest);
}
std::unique_ptr<Reader> benchdnn_batch_reader(Harvest& harvest) {
  return std::make_unique<Batch>(harvest);
}

bool starts_benchdnn_batch(std::string_view line) {
  const std::string word = lower_case(until(trim(line), " \t"));
  if (word.starts_with("--")) return is_benchdnn_option(until(word.substr(2), "="));
  const auto is_prose = [](const std::string& one) {
    return one.find_first_of("-\\0123456789") == std::string::npos;
  };
  if (std::ranges::any_of(words_of(line), is_prose)) return false;
  const std::string_view shape = without_name(word);
  if (shape.find_first_not_of("0123456789x:") == std::string_view::npos)
    return has(shape, "x") && !shape.starts_with("0x");
  try {
    const KeyedDescriptor keys(word);
    return keys.gives("ic") || keys.gives("sic");
  } catch (const InputError&) {
    return false;
  }
}

std::string benchdnn_translation(std::string_view family, std::string_view descriptor) {
  Reading reading;
  try {
    add_benchdnn_problem(reading, family == "batchnorm" ? "bnorm" : std::string(family),
                         {{"dir", "fwd_d"}}, trim(descriptor));
    const Problem problem = parse_problem(reading.problems.at(0));
    return problem.op->spec() + if_set(!problem.name.empty(), ",name=" + problem.name);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace dnnbench
