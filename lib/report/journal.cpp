#include "report/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "core/fill.h"
#include "report/json_fields.h"

namespace dnnbench {
namespace {

struct Head {
  std::int64_t schema = kJournalSchema;
  std::string workload;
  Environment environment;
  Settings settings;
  std::optional<Shards> shards;
};

void fields(auto& io, Is<Head> auto& head) {
  io.required("journal_schema", head.schema);
  if (head.schema != kJournalSchema)
    throw InputError(" has the journal_schema {}, and this dnnbench reads {}", head.schema,
                     kJournalSchema);
  io.required("workload", head.workload);
  io.required("environment", head.environment);
  io.required("settings", head.settings);
  io.optional("shards", head.shards);
}

void update(ProblemResult& known, ProblemResult later) {
  for (AlgorithmResult& algorithm : known.algorithms) {
    if (later.find(algorithm.id) == nullptr) later.algorithms.push_back(std::move(algorithm));
  }
  if (later.plan.id.empty()) later.plan = known.plan;
  rank(known = std::move(later));
}

}  // namespace

bool is_journal(std::string_view text) { return text.starts_with("{\"journal_schema\":"); }

JournalContents parse_journal(const std::string& text) {
  JournalContents contents;
  std::vector<ProblemResult>& results = contents.report.results;
  std::map<std::string, std::size_t> positions;
  simdjson::dom::parser parser;
  for (std::size_t end = 0, number = 1;
       (end = text.find('\n', contents.intact)) != std::string::npos;
       contents.intact = end + 1, ++number) {
    try {
      const simdjson::dom::element json =
          parse_json(parser, text.substr(contents.intact, end - contents.intact));
      if (number == 1) {
        Head head;
        decode(json, head);
        contents = {
            {.environment = head.environment, .settings = head.settings, .shards = head.shards},
            head.workload};
        continue;
      }
      ProblemResult result;
      decode(json, result);
      JsonReader(json).field("plan", result.plan);
      const auto [position, added] =
          positions.emplace(result.problem.op->to_string(), results.size());
      added ? results.push_back(std::move(result))
            : update(results[position->second], std::move(result));
    } catch (const InputError& error) {
      throw InputError("line {}: {}", number, trim(error.what()));
    }
  }
  return contents;
}

std::string workload_digest(const std::vector<Problem>& problems) {
  std::uint64_t key = 0;
  for (const Problem& problem : problems) {
    for (const unsigned char letter :
         fmt::format("{} {} {}\n", problem.op->to_string(), problem.count, json_of(problem.name)))
      key = derive_key(key, letter);
  }
  return fmt::format("{}:{:016x}", problems.size(), key);
}

std::string first_difference(const Settings& before, const Settings& now) {
  std::map<std::string, std::array<std::string, 2>> values;
  simdjson::dom::parser parser;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const auto [key, value] : json_as<simdjson::dom::object>(
             parse_json(parser, json_of(side == 0 ? before : now)), "an object"))
      values.try_emplace(std::string(key), std::array<std::string, 2>{"none", "none"})
          .first->second.at(side) = simdjson::to_string(value);
  }
  for (const auto& [key, both] : values) {
    if (both[0] != both[1])
      return fmt::format("its {} was {}, and is now {}", key, both[0], both[1]);
  }
  return {};
}

Journal::Journal(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0)
    throw InputError("cannot write {}: {}", path_.string(), std::strerror(errno));
  // Some network file systems have no locks at all.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw InputError("another run is writing {}; give this one another output", path_.string());
}

Journal::~Journal() {
  if (lseek(descriptor_, 0, SEEK_END) == 0) remove();
  close(descriptor_);
}

void Journal::append(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Journal::start(const Report& report, const std::string& workload, std::size_t bytes) {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0)
    throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
  if (bytes == 0)
    append(json_of(
        Head{kJournalSchema, workload, report.environment, report.settings, report.shards}));
}

void Journal::add(const ProblemResult& result) {
  std::string line;
  {
    JsonWriter writer(line);
    fields(writer, result);
    if (!result.plan.id.empty()) writer.field("plan", result.plan);
  }
  append(std::move(line));
}

void Journal::remove() const { unlink(path_.c_str()); }

}  // namespace dnnbench
