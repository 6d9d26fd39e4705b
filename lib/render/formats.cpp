#include "render/formats.h"

#include "report/json.h"

namespace dnnbench {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
      {"--json", "Write the report as JSON", report_json},
      {"--html", "As one page with charts, which works offline", html_report},
      {"--markdown", "As a summary for a pull request", markdown_report},
      {"--junit", "As JUnit XML", junit_report},
      {"--csv", "As CSV, a row per algorithm", csv_report},
      {"--gbench", "As Google Benchmark's JSON", gbench_report}};
  return all;
}

}  // namespace dnnbench
