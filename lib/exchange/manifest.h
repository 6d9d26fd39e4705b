// problem.json, which describes a dump.
#pragma once

#include <filesystem>

#include "check/probe.h"
#include "ops/problem.h"

namespace dnnbench {

inline constexpr int kDumpSchema = 1;

struct Manifest {
  OperatorPtr op;
  std::uint64_t seed = 0;
  Strings arithmetic;         // What the outside code declares.
  std::vector<Probe> probes;  // Without their inputs.
};

void write_manifest(const std::filesystem::path& directory, const Manifest& manifest);
// Throws InputError, naming the file and the cause.
Manifest read_manifest(const std::filesystem::path& directory);

// The arithmetic that the words of --arithmetic declare. Throws InputError for an unknown word,
// or for arithmetic that the problem does not allow.
Arithmetic declared_arithmetic(const Strings& words, const Precision& precision);

}  // namespace dnnbench
