// The file of --save-plans and --plans. docs/plans.md has the format.
#pragma once

#include <filesystem>

#include "report/record.h"

namespace dnnbench {

inline constexpr int kPlansSchema = 1;

// One problem's verified winner, and what it was verified on.
struct PlanEntry {
  Problem problem;
  SavedPlan plan;
  std::string device;
  std::string library;  // Its name and version.
};

// An entry for each result that has a winner.
std::vector<PlanEntry> winning_plans(const Report& report);

void write_plans(const std::filesystem::path& path, const std::vector<PlanEntry>& plans);

// Throws InputError, naming the file and the cause.
std::vector<PlanEntry> read_plans(const std::filesystem::path& path);

// Throws InputError unless the plan's backend is loaded, on the same device and library version.
void require_same_setting(const PlanEntry& entry, const Environment& environment);

}  // namespace dnnbench
