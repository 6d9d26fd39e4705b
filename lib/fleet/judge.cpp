#include "fleet/judge.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/error.h"

namespace dnnbench {
namespace {

using Devices = std::vector<DeviceRecord*>;

template <class Key>
std::map<std::string, Devices> grouped(const Devices& devices, Key key) {
  std::map<std::string, Devices> groups;
  // NOLINTNEXTLINE(misc-const-correctness): the groups hold mutable devices.
  for (DeviceRecord* device : devices) groups[std::invoke(key, *device)].push_back(device);
  return groups;
}

// A card that is tested again is no second witness.
std::string card_of(const DeviceRecord& device) {
  const auto uuid = device.before.identity.find("uuid");
  return uuid != device.before.identity.end() ? uuid->second : device.label();
}

using Cards = std::set<std::string>;

std::string with_evidence(const std::string& text, const std::string& evidence) {
  return evidence.empty() ? text : fmt::format("{}; see {}", text, evidence);
}

// One fault fails many problems of a family, and the first stands for them all.
std::vector<Change> without_repeats(std::vector<Change> changes) {
  std::vector<Change> kept;
  std::map<Strings, std::pair<std::size_t, std::int64_t>> firsts;
  for (Change& change : changes) {
    const std::string family = change.problem.substr(0, change.problem.find(' '));
    const auto [first, added] =
        firsts.try_emplace({change.name, change.kind, change.algorithm, family}, kept.size(), 0);
    if (added || family.empty())
      kept.push_back(std::move(change));
    else
      ++first->second.second;
  }
  for (const auto& [position, more] : std::views::values(firsts)) {
    if (more > 0) kept[position].detail += "; likewise on " + counted(more, "other problem");
  }
  return kept;
}

class Judge {
 public:
  explicit Judge(Qualification& qualification) : qualification_(qualification) {}

  void run() {
    Devices opened;
    for (DeviceRecord& device : qualification_.devices) {
      device.reasons.clear();
      device.speed.reset();
      judge_alone(device);
      if (!device.name.empty()) opened.push_back(&device);
    }
    for (const auto& [key, twins] : grouped(opened, twin_key)) {
      judge_failures(twins);
      judge_hashes(twins);
      judge_coverage(twins);
    }
    for (const auto& [name, kind] : grouped(opened, &DeviceRecord::name)) {
      judge_speed(kind);
      note_mixture(kind, "mixed versions", [](const DeviceRecord& one) { return one.software; });
      note_mixture(kind, "mixed plans", [](const DeviceRecord& one) { return one.plan; });
      note_mixture(kind, "mixed sizes",
                   [](const DeviceRecord& one) { return counted(one.processors, "SM"); });
    }
    for (DeviceRecord& device : qualification_.devices) device.verdict = verdict_of(device);
    qualification_.changes = without_repeats(std::move(changes_));
    std::ranges::stable_sort(qualification_.changes, {}, &Change::effect);
  }

 private:
  void add(DeviceRecord& device, Change change) {
    change.name = device.label();
    if (change.effect < Effect::note) {
      add_missing(device.reasons, {change.kind});
      Effect& gravest = gravest_.try_emplace(&device, change.effect).first->second;
      gravest = std::min(gravest, change.effect);
    }
    changes_.push_back(std::move(change));
  }
  void add(DeviceRecord& device, Effect effect, std::string kind, std::string detail) {
    add(device, {.effect = effect, .kind = std::move(kind), .detail = std::move(detail)});
  }

  std::string verdict_of(const DeviceRecord& device) const {
    if (std::ranges::count(device.reasons, "missing") > 0) return "missing";
    const auto gravest = gravest_.find(&device);
    if (gravest != gravest_.end() && gravest->second == Effect::fails) return "fail";
    if (with_library_fault_.contains(&device)) return "library";
    return gravest == gravest_.end() ? "pass" : "no verdict";
  }

  void judge_alone(DeviceRecord& device) {
    for (const Change& change : device.own_reasons) add(device, change);
    if (!device.complete && (!device.name.empty() || device.own_reasons.empty()))
      add(device, Effect::inconclusive, "unfinished",
          device.error.empty() ? "the run did not finish" : device.error);
    if (device.name.empty()) return;
    const bool explained = std::ranges::count(device.failures, "", &Failure::known_failure) > 0;
    if (device.complete && device.soaks.empty() && !explained)
      add(device, Effect::inconclusive, "no soak", "no deterministic algorithm passed its check");
    for (const Soak& soak : device.soaks) {
      if (!soak.finished && device.complete && !explained)
        add(device, {Effect::inconclusive, "unfinished", soak.problem, "", soak.algorithm,
                     "its soak broke off after " + counted(soak.launches, "run")});
    }
    judge_telemetry(device);
  }

  void judge_telemetry(DeviceRecord& device) {
    if (device.before.absent.empty() && !device.after.absent.empty())
      add(device, Effect::inconclusive, "telemetry lost", device.after.absent);
    for (const auto& [key, effect] :
         {std::pair{"ecc_uncorrected", Effect::fails}, {"ecc_corrected", Effect::note}}) {
      if (!device.before.readings.contains(key) || !device.after.readings.contains(key)) continue;
      const double before = device.before.readings[key];
      const double after = device.after.readings[key];
      if (after > before) {
        add(device, effect, "ECC errors", fmt::format("{} rose from {} to {}", key, before, after));
      } else if (before > 0 && effect == Effect::fails) {
        add(device, Effect::note, "earlier ECC errors",
            fmt::format("{} was {} already", key, before));
      }
    }
    // A healthy GPU reaches its power cap under such a load.
    Strings reasons = device.loaded.throttled;
    std::erase(reasons, kPowerCap);
    if (!reasons.empty()) add(device, Effect::fails, "throttled", "by " + join(reasons, ", "));
  }

  // What every twin that came so far has failed alike is the library's fault.
  void judge_failures(const Devices& twins) {
    const auto key = [](const Failure& one) {
      return Strings{one.problem, one.algorithm, one.status};
    };
    std::map<std::string, std::int64_t> progress;
    std::map<Strings, std::pair<Cards, std::int64_t>> failing;
    for (const DeviceRecord* device : twins) {
      const std::string card = card_of(*device);
      progress[card] = std::max(progress[card], device->problems);
      for (const Failure& failure : device->failures) {
        failing[key(failure)].first.insert(card);
        failing[key(failure)].second = failure.position;
      }
    }
    std::map<Strings, std::int64_t> spared;
    for (const auto& [fault, cases] : failing)
      spared[fault] = std::ranges::count_if(progress, [&, &own = cases](const auto& card) {
        return card.second > own.second && !own.first.contains(card.first);
      });
    std::set<Strings> told;
    for (DeviceRecord* device : twins) {
      for (const Failure& failure : device->failures) {
        const Strings fault = key(failure);
        judge_failure(*device, failure, std::ssize(failing[fault].first), spared[fault],
                      told.insert(fault).second);
      }
    }
  }

  void judge_failure(DeviceRecord& device, const Failure& failure, std::int64_t alike,
                     std::int64_t spared, bool is_first) {
    Change change{Effect::fails,
                  failure.status,
                  failure.problem,
                  "",
                  failure.algorithm,
                  with_evidence(failure.reason, failure.evidence),
                  {},
                  failure.rerun};
    const bool known = !failure.known_failure.empty();
    if (spared > 0) {
      // A library's race strikes only some, but a known one must not hide a bad card.
      if (known) change.effect = Effect::inconclusive;
      change.detail +=
          fmt::format("; {}it is not so on {}", known ? "it is a known failure, but " : "",
                      counted(spared, "identical device"));
      return add(device, std::move(change));
    }
    if (known) {
      change = {Effect::note, "known failure",   failure.problem,
                "",           failure.algorithm, failure.status + ": " + failure.known_failure};
    } else if (alike > 1) {
      with_library_fault_.insert(&device);
      add_missing(device.reasons, {"library fault"});
      change.kind = "library fault";
      change.detail = fmt::format("{} on all {} that ran it: {}", failure.status,
                                  counted(alike, "device"), change.detail);
    } else {
      change.detail += "; no identical device ran it, so the card or the library may be at fault";
      return add(device, std::move(change));
    }
    if (is_first) changes_.push_back(std::move(change));
  }

  void judge_hashes(const Devices& twins) {
    std::map<Strings, std::map<std::string, Cards>> outputs;
    for (const DeviceRecord* device : twins) {
      for (const Soak& soak : device->soaks)
        outputs[{soak.problem, soak.algorithm}][soak.hash].insert(card_of(*device));
    }
    for (DeviceRecord* device : twins) {
      for (const Soak& soak : device->soaks) {
        std::map<std::string, Cards>& by_hash = outputs[{soak.problem, soak.algorithm}];
        std::int64_t all = 0;
        std::int64_t most = 0;
        for (const Cards& cards : std::views::values(by_hash)) {
          all += std::ssize(cards);
          most = std::max(most, std::ssize(cards));
        }
        if (2 * std::ssize(by_hash[soak.hash]) > all) continue;
        const bool outvoted = 2 * most > all;
        const std::string detail =
            outvoted ? "its output differs from that of " + counted(most, "identical device")
                     : "identical devices give different outputs, and none has a majority";
        add(*device, {outvoted ? Effect::fails : Effect::inconclusive,
                      "other bits",
                      soak.problem,
                      "",
                      soak.algorithm,
                      with_evidence(detail, soak.evidence),
                      {},
                      soak.rerun});
      }
    }
  }

  // As when another process holds a card's memory.
  void judge_coverage(const Devices& twins) {
    const auto compare = [&](std::string_view what, auto count) {
      const auto most =
          count(*std::ranges::max(twins, {}, [&](const DeviceRecord* one) { return count(*one); }));
      for (DeviceRecord* device : twins) {
        if (device->complete && count(*device) < most && !gravest_.contains(device))
          add(*device, Effect::inconclusive, "ran less",
              fmt::format("it has {} {}, and an identical device {}", count(*device), what, most));
      }
    };
    compare("problems of the suites", [](const DeviceRecord& one) { return one.answered; });
    compare("rates", [](const DeviceRecord& one) { return one.rates.size(); });
  }

  void judge_speed(const Devices& kind) {
    std::map<std::string, std::map<std::string, double>> rates;
    for (const DeviceRecord* device : kind) {
      for (const auto& [key, rate] : device->rates) rates[key][card_of(*device)] = rate;
    }
    std::map<std::string, double> medians;
    for (const auto& [key, by_card] : rates) {
      const auto values = std::views::values(by_card);
      if (by_card.size() > 1) medians[key] = upper_median({values.begin(), values.end()});
    }
    for (DeviceRecord* device : kind) {
      std::string slowest;
      for (const auto& [key, rate] : device->rates) {
        if (!medians.contains(key) || rate / medians[key] >= device->speed.value_or(HUGE_VAL))
          continue;
        device->speed = rate / medians[key];
        slowest = key;
      }
      const double speed = device->speed.value_or(1);
      if (speed < 1 - qualification_.tolerance)
        add(*device, Effect::fails, "slow",
            fmt::format("{:.1f}% below the median of {} in {}: {:.6g} against {:.6g}",
                        100 * (1 - speed), counted(std::ssize(rates[slowest]), "device"), slowest,
                        device->rates[slowest], medians[slowest]));
      if (1 / speed < 1 - qualification_.tolerance)
        changes_.push_back({.effect = Effect::inconclusive,
                            .kind = "most are slower",
                            .name = device->label(),
                            .detail = fmt::format("each of its rates is {:.1f}% or more above the "
                                                  "median, so most of its kind may be slow",
                                                  100 * (speed - 1))});
    }
  }

  template <class Key>
  void note_mixture(const Devices& kind, std::string what, Key key) {
    Strings parts;
    for (const auto& [text, devices] : grouped(kind, key))
      parts.push_back(fmt::format("{} on {}, such as {}", text,
                                  counted(std::ssize(devices), "device"),
                                  devices.front()->label()));
    if (parts.size() > 1)
      changes_.push_back(
          {.effect = Effect::note,
           .kind = std::move(what),
           .detail = fmt::format("{}: {}; outputs are compared only within each group",
                                 kind.front()->name, join(parts, "; "))});
  }

  Qualification& qualification_;
  std::vector<Change> changes_;
  std::map<const DeviceRecord*, Effect> gravest_;
  std::set<const DeviceRecord*> with_library_fault_;
};

}  // namespace

double upper_median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::string twin_key(const DeviceRecord& device) {
  return fmt::format("{}\n{}\n{}\n{}", device.name, device.processors, device.software,
                     device.plan);
}

void judge_devices(Qualification& qualification) { Judge(qualification).run(); }

}  // namespace dnnbench
