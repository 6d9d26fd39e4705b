#pragma once

#include <vector>

#include "worker/entry.h"

namespace dnnbench {

// Asks a backend for its algorithms, keeps those that the settings select, and builds them.
// Each comes back pending with a runner, or with the status that says why not. Verdicts that
// the request brings along are kept.
std::vector<Entry> enlist(Backend& backend, const Operator& op, const Settings& settings,
                          const Request& request);

// The same for the one candidate that `make` gives.
Entry enlist_one(Backend& backend, const Operator& op, const Settings& settings,
                 const std::string& id, const std::function<Candidate()>& make);

// None if the backend declines the problem.
std::vector<Space> spaces_of(Backend& backend, const Operator& op);

}  // namespace dnnbench
