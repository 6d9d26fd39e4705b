// A report in the forms that other programs read. Whatever a user has named stays plain text in
// each.
#pragma once

#include "report/record.h"

namespace dnnbench {

std::string markdown_report(const Report& report);
std::string junit_report(const Report& report);
std::string csv_report(const Report& report);
std::string gbench_report(const Report& report);
std::string html_report(const Report& report);

struct Format {
  std::string_view option;
  std::string_view help;
  std::string (*render)(const Report&);
};

// JSON comes first.
const std::vector<Format>& formats();

}  // namespace dnnbench
