// One reader for each format of log.
#pragma once

#include <memory>

#include "import/harvest.h"

namespace dnnbench {

class Reader {
 public:
  explicit Reader(Harvest& harvest) : harvest_(harvest) {}
  virtual ~Reader() = default;

  // True if the line is in this reader's format.
  virtual bool read(std::string_view line, const Place& place) = 0;
  // Settles a record that is still open.
  virtual void finish() {}

 protected:
  Harvest& harvest_;
};

std::unique_ptr<Reader> cudnn_reader(Harvest& harvest);
std::unique_ptr<Reader> cublaslt_reader(Harvest& harvest);
std::unique_ptr<Reader> onednn_reader(Harvest& harvest);
std::unique_ptr<Reader> xla_reader(Harvest& harvest);
std::unique_ptr<Reader> pytorch_reader(Harvest& harvest);
std::unique_ptr<Reader> miopen_reader(Harvest& harvest);
// For benchdnn's command lines and __REPRO lines within a log.
std::unique_ptr<Reader> benchdnn_command_reader(Harvest& harvest);
// For a whole batch file, in which every line counts.
std::unique_ptr<Reader> benchdnn_batch_reader(Harvest& harvest);
// All formats of log at once, since programs mix them. It passes over any other line.
std::unique_ptr<Reader> log_reader(Harvest& harvest);

// Whether a file that begins so is one of benchdnn's.
bool starts_benchdnn_batch(std::string_view line);
// The problem that a benchdnn descriptor means for this family; empty if it is none.
std::string benchdnn_translation(std::string_view family, std::string_view descriptor);

}  // namespace dnnbench
