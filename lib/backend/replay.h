#pragma once

#include "backend/candidate.h"

namespace dnnbench {

// Records one launch of `runner` whenever it is prepared, and replays the record from then on.
std::unique_ptr<Runner> replaying(std::unique_ptr<Runner> runner, Device& device);

}  // namespace dnnbench
