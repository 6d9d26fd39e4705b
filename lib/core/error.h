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

// The work was not attempted. Backends throw these from deep inside their set-up code, and the
// caller records them as that algorithm's status.
class Declined : public Error {
 public:
  using Error::Error;
};

// The library does not do this problem.
class Unsupported : public Declined {
 public:
  using Declined::Declined;
};

// This machine lacks something that the work needs.
class Unavailable : public Declined {
 public:
  using Declined::Declined;
};

class OutOfMemory : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// The device is unusable until the process restarts.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

}  // namespace dnnbench
