#include "fleet/shards.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "report/journal.h"

namespace dnnbench {
namespace {

// A byte takes about as long as 20 operations, and any problem as long as a billion.
double cost(const Problem& problem) { return problem.op->flops() + 20 * problem.op->bytes() + 1e9; }

// A name without a domain stands for the host in any.
bool is_heard(const std::string& host, const std::set<std::string>& heard) {
  const std::size_t dot = host.find('.');
  if (dot != std::string::npos) return heard.contains(host) || heard.contains(host.substr(0, dot));
  const auto next = heard.lower_bound(host + ".");
  return heard.contains(host) || (next != heard.end() && next->starts_with(host + "."));
}

}  // namespace

Shards parse_shard(const std::string& text) {
  const Strings parts = split(text, '/');
  if (parts.size() != 2) throw InputError("--shard takes I/N, such as 1/4, not {}", quote(text));
  const std::int64_t count = parse_integer(parts[1], "the N of --shard I/N", 1, kMostShards);
  return {count, {parse_integer(parts[0], "the I of --shard I/N", 1, count)}};
}

std::string sweep_digest(const std::vector<Problem>& problems, const Settings& settings) {
  Strings backends;
  for (const std::string& backend : settings.backends)
    backends.push_back(backend.substr(backend.rfind('/') + 1));
  const CheckOptions& check = settings.check;
  return fmt::format(
      "problems {}, mode {}, backends {}, algorithms {} but {}, deterministic {}, workspace {}, "
      "seed {}, repeat {}, align {}, budget {}",
      workload_digest(problems), static_cast<int>(settings.mode), join(backends, "+"),
      join(settings.algos, "+"), join(settings.excludes, "+"), settings.deterministic,
      settings.workspace_limit, check.seed, check.repeat, check.misalign, check.reference_gflop);
}

std::vector<Problem> take_shard(const std::vector<Problem>& problems, const Shards& shard) {
  std::vector<double> costs(problems.size());
  std::ranges::transform(problems, costs.begin(), cost);
  std::vector<std::size_t> order(problems.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return costs[i]; });
  std::set<std::pair<double, std::int64_t>> loads;
  for (std::int64_t i = 1; i <= shard.count; ++i) loads.emplace(0, i);
  std::set<std::size_t> own;
  for (const std::size_t i : order) {
    const auto [load, lightest] = loads.extract(loads.begin()).value();
    loads.emplace(load + costs[i], lightest);
    if (lightest == shard.held.front()) own.insert(i);
  }
  std::vector<Problem> taken(own.size());
  std::ranges::transform(own, taken.begin(), [&](std::size_t i) { return problems[i]; });
  return taken;
}

void join_shards(std::optional<Shards>& shards, const std::optional<Shards>& other,
                 const std::string& label) {
  if (!shards && !other) return;
  if (!shards || !other || shards->count != other->count || shards->sweep != other->sweep)
    throw InputError("{} and the reports before it are not shards of one sweep", label);
  shards->held.insert(shards->held.end(), other->held.begin(), other->held.end());
  std::ranges::sort(shards->held);
  shards->held.erase(std::ranges::unique(shards->held).begin(), shards->held.end());
}

void find_absentees(Report& report, const Strings& hosts_heard, Strings expected_hosts) {
  for (const std::string& line : std::exchange(report.missing, {})) {
    if (line.starts_with("node ")) add_missing(expected_hosts, {line.substr(line.find(' ') + 1)});
    if (line.starts_with("directory ")) report.missing.push_back(line);
  }
  if (const std::optional<Shards>& shards = report.shards) {
    const std::set<std::int64_t> held(shards->held.begin(), shards->held.end());
    for (std::int64_t i = 1; i <= shards->count; ++i) {
      if (!held.contains(i)) report.missing.push_back(fmt::format("shard {}/{}", i, shards->count));
    }
  }
  std::set<std::string> heard;
  for (const std::string& host : hosts_heard) heard.insert(lower_case(host));
  for (const std::string& host : expected_hosts) {
    if (!is_heard(lower_case(host), heard)) report.missing.push_back("node " + host);
  }
}

}  // namespace dnnbench
