#pragma once

#include <cstdio>
#include <string>

#include "common/command_line.h"
#include "render/table.h"

namespace dnnbench {

// Results go to standard output unless a report does; progress and notes go to standard error.
class Console {
 public:
  explicit Console(const Invocation& call);
  ~Console() { clear_progress(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  const Palette& palette() const { return palette_; }
  void print(const std::string& text);
  void note(const std::string& text);
  // What an import has changed or refused.
  void tell_of(const Suite& suite);
  // Draws a bar with the time left, on a terminal only. `share` is the part that is done.
  void progress(double share, const std::string& label);
  // Writes each form of the report that was asked for.
  void save(const Report& report);

  bool saved() const { return saved_; }

 private:
  void clear_progress();

  std::vector<Output> outputs_;
  std::FILE* results_;
  Palette palette_;
  bool shows_progress_;
  bool drawn_ = false;
  bool saved_ = false;
  std::int64_t started_ns_;
  std::int64_t drawn_ns_;
  double share_ = 0;
  double finish_seconds_ = 0;  // Predicted when the share last grew.
};

}  // namespace dnnbench
