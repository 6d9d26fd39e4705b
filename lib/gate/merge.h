#pragma once

#include "report/record.h"

namespace dnnbench {

// Reports from one host, device, set of libraries and timing mode become one: a problem that
// several hold gets all their rounds, and each algorithm its gravest status. Others stay apart as
// sources. Shards of one sweep need not share a host, and qualifications are judged anew together.
Report merge(std::vector<std::pair<std::string, Report>> labelled);

}  // namespace dnnbench
