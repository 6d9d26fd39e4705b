// One sweep, split over several runs.
#pragma once

#include "report/record.h"

namespace dnnbench {

// Reads "I/N", where I counts from 1. Throws InputError.
Shards parse_shard(const std::string& text);

// Equal for runs that ask the same of the same problems.
std::string sweep_digest(const std::vector<Problem>& problems, const Settings& settings);

// The problems of `shard`, in their order. The costliest go first to the least loaded shard.
std::vector<Problem> take_shard(const std::vector<Problem>& problems, const Shards& shard);

// Adds the other's shards. Throws InputError if they are of another sweep.
void join_shards(std::optional<Shards>& shards, const std::optional<Shards>& other,
                 const std::string& label);

// Notes each shard, and each expected host, that the report lacks. One that an earlier merge
// missed stays missing until it has been heard.
void find_absentees(Report& report, const Strings& hosts_heard, Strings expected_hosts);

}  // namespace dnnbench
