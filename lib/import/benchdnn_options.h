// What a descriptor means under benchdnn's options.
#pragma once

#include "import/harvest.h"

namespace dnnbench {

// By name without dashes. A value may be a comma list, which multiplies the problems.
using BenchdnnOptions = std::map<std::string, std::string>;

bool is_benchdnn_driver(std::string_view name);
// Whether the option changes nothing about a problem.
bool is_benchdnn_knob(std::string_view name);
// Whether it is any of the options that are read.
bool is_benchdnn_option(std::string_view name);
// The driver that alone has a descriptor's keys; empty if they do not tell.
std::string benchdnn_driver_of(std::string_view descriptor);
// Each choice of one value from every list. Throws InputError if there are too many.
std::vector<BenchdnnOptions> benchdnn_choices(const BenchdnnOptions& options);
// Throws InputError.
void add_benchdnn_problem(Reading& reading, const std::string& driver,
                          const BenchdnnOptions& choice, std::string_view descriptor);

}  // namespace dnnbench
