// Collects what the readers of outside formats find: problems with counts, notes and refusals.
#pragma once

#include <map>
#include <unordered_map>

#include "core/error.h"
#include "core/lines.h"
#include "ops/suite.h"

namespace dnnbench {

// What one record means. A reader that cannot tell throws InputError with the reason.
struct Reading {
  Strings problems;  // "FAMILY SPEC".
  Strings notes;     // Where those differ from the record.
};

// A record that only sets a problem up, or tunes it, adds nothing to its count.
enum class Use : std::uint8_t { executed, mentioned };

class Harvest {
 public:
  // Records with the same `key` mean the same, so `read` sees only the first of them.
  template <class Read>
  void take(std::string_view key, const Place& place, Use use, const Read& read) {
    const auto known = outcomes_.find(key);
    count(known != outcomes_.end() ? known->second : remember(key, place, read), place, use);
  }
  void refuse(const Place& place, const std::string& reason);
  void note(const Place& place, const std::string& text);

  // How many records have been taken or refused.
  std::int64_t records() const { return records_; }
  // Leaves out, with a note, what was only mentioned.
  void keep_only_executed() { only_executed_ = true; }
  Suite suite() const;

 private:
  struct Entry {
    std::string problem;
    std::string name;
    std::string origin;
    std::int64_t executions = 0;
  };
  struct Remark {
    std::size_t order = 0;
    std::int64_t count = 0;
    Strings places;  // The first few.
  };
  using Remarks = std::map<std::string, Remark>;
  struct Outcome {
    std::vector<std::pair<std::size_t, std::int64_t>> entries;  // With their weights.
    std::vector<Remark*> remarks;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const Outcome& remember(std::string_view key, const Place& place,
                          const std::function<void(Reading&)>& read);
  void count(const Outcome& outcome, const Place& place, Use use);
  static Remark* remark(Remarks& remarks, const std::string& text);
  static Strings spell(const Remarks& remarks);

  std::unordered_map<std::string, Outcome, Hash, std::equal_to<>> outcomes_;
  std::size_t remembered_bytes_ = 0;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, std::size_t> positions_;
  Remarks notes_;
  Remarks refusals_;
  std::int64_t records_ = 0;
  bool only_executed_ = false;
};

}  // namespace dnnbench
