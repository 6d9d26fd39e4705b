#pragma once

namespace dnnbench {

// Turns Ctrl-C, SIGTERM, a hang-up and a closed output pipe into a flag, so that the run can
// stop its worker and still write its report.
void catch_interrupts();
bool interrupted();

}  // namespace dnnbench
