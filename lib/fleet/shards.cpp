#include "fleet/shards.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "report/journal.h"

namespace dnnbench {
namespace {

// A byte takes about as long as 20 operations, and any problem as long as a billion.
double cost(const Problem& problem) { return problem.op->flops() + 20 * problem.op->bytes() + 1e9; }

std::string short_name(const std::string& host) {
  return lower_case(host.substr(0, host.find('.')));
}

}  // namespace

Shards parse_shard(const std::string& text) {
  const Strings parts = split(text, '/');
  if (parts.size() != 2) throw InputError("--shard takes I/N, such as 1/4, not {}", quote(text));
  const std::int64_t count = parse_integer(parts[1], "the N of --shard I/N", 1, kMostShards);
  return {count, {parse_integer(parts[0], "the I of --shard I/N", 1, count)}};
}

std::string sweep_digest(const std::vector<Problem>& problems, const Settings& settings) {
  return fmt::format("problems {}, seed {}, algorithms {} but {}", workload_digest(problems),
                     settings.check.seed, quote(join(settings.algos, ",")),
                     quote(join(settings.excludes, ",")));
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
  for (const std::string& host : hosts_heard) heard.insert(short_name(host));
  for (const std::string& host : expected_hosts) {
    if (!heard.contains(short_name(host))) report.missing.push_back("node " + host);
  }
}

}  // namespace dnnbench
