#pragma once

#include "common/console.h"
#include "report/journal.h"

namespace dnnbench {

// Null if the run writes no file. With --resume the report gets the results that the journal holds,
// which are those of the first problems. Throws InputError for a journal of another run.
std::unique_ptr<Journal> open_journal(const Invocation& call, const std::vector<Problem>& problems,
                                      Report& report, Console& console);

}  // namespace dnnbench
