#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace dnnbench {

// A library or the system failed.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The user asked for something invalid; exit code 2.
class InputError : public Error {
 public:
  using Error::Error;
};

// A library declined the work. Backends throw it from deep inside their set-up code;
// the caller records it as that algorithm's status.
class Unsupported : public Error {
 public:
  using Error::Error;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

// The device is unusable until the process restarts.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

}  // namespace dnnbench
