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
  for (DeviceRecord* device : devices) groups[std::invoke(key, *device)].push_back(device);
  return groups;
}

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
    added || family.empty() ? void(kept.push_back(std::move(change)))
                            : void(++first->second.second);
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
    if (device.name.empty()) return;
    if (!device.complete) add(device, Effect::inconclusive, "unfinished", device.error);
    const bool explained = std::ranges::count(device.failures, "", &Failure::known_failure) > 0;
    if (device.complete && device.soaks.empty() && !explained)
      add(device, Effect::inconclusive, "no soak", "no deterministic algorithm passed its check");
    for (const Soak& soak : device.soaks) {
      if (soak.changes.empty()) continue;
      const Corruption& first = soak.changes.front();
      add(device,
          {Effect::fails,
           "silent corruption",
           soak.problem,
           "",
           soak.algorithm,
           with_evidence(
               fmt::format("{} of {} outputs changed, first at {} in launch {}: {}", soak.changed,
                           soak.launches, first.time, first.launch, first.place),
               soak.evidence),
           {},
           soak.rerun});
    }
    judge_telemetry(device);
  }

  void judge_telemetry(DeviceRecord& device) {
    for (const auto& [key, effect] :
         {std::pair{"ecc_uncorrected", Effect::fails}, {"ecc_corrected", Effect::note}}) {
      const auto before = device.before.readings.find(key);
      const auto after = device.after.readings.find(key);
      if (before != device.before.readings.end() && after != device.after.readings.end() &&
          after->second > before->second)
        add(device, effect, "ECC errors",
            fmt::format("{} rose from {} to {}", key, before->second, after->second));
    }
    // A healthy GPU reaches its power cap under such a load.
    Strings reasons = device.loaded.throttled;
    std::erase(reasons, kPowerCap);
    if (!reasons.empty()) add(device, Effect::fails, "throttled", "by " + join(reasons, ", "));
  }

  // What every twin that came so far has failed alike is the library's fault.
  void judge_failures(const Devices& twins) {
    const auto key = [](const Failure& one) {
      return std::tie(one.problem, one.algorithm, one.status);
    };
    std::map<std::tuple<std::string, std::string, std::string>, std::set<const DeviceRecord*>>
        failing;
    for (const DeviceRecord* device : twins) {
      for (const Failure& failure : device->failures) failing[key(failure)].insert(device);
    }
    for (DeviceRecord* device : twins) {
      for (const Failure& failure : device->failures) {
        const std::set<const DeviceRecord*>& alike = failing[key(failure)];
        const bool is_first = *alike.begin() == device;
        const std::int64_t spared = std::ranges::count_if(twins, [&](const DeviceRecord* twin) {
          return twin->problems > failure.position && !alike.contains(twin);
        });
        Change change{Effect::fails,
                      failure.status,
                      failure.problem,
                      "",
                      failure.algorithm,
                      with_evidence(failure.reason, failure.evidence),
                      {},
                      failure.rerun};
        if (!failure.known_failure.empty()) {
          change = {Effect::note, "known failure",   failure.problem,
                    "",           failure.algorithm, failure.status + ": " + failure.known_failure};
          if (is_first) changes_.push_back(std::move(change));
        } else if (spared == 0 && alike.size() > 1) {
          with_library_fault_.insert(device);
          add_missing(device->reasons, {"library fault"});
          change.kind = "library fault";
          change.detail = fmt::format("{} on all {} that ran it: {}", failure.status,
                                      counted(std::ssize(alike), "device"), change.detail);
          if (is_first) changes_.push_back(std::move(change));
        } else {
          change.detail +=
              spared > 0
                  ? fmt::format("; it is not so on {}", counted(spared, "identical device"))
                  : "; no identical device ran it, so the card or the library may be at fault";
          add(*device, std::move(change));
        }
      }
    }
  }

  void judge_hashes(const Devices& twins) {
    std::map<std::pair<std::string, std::string>, std::map<std::string, Devices>> outputs;
    for (DeviceRecord* device : twins) {
      for (const Soak& soak : device->soaks)
        outputs[{soak.problem, soak.algorithm}][soak.hash].push_back(device);
    }
    for (const auto& [subject, by_hash] : outputs) {
      std::int64_t all = 0;
      std::int64_t most = 0;
      for (const auto& [hash, devices] : by_hash) {
        all += std::ssize(devices);
        most = std::max(most, std::ssize(devices));
      }
      const bool has_majority = 2 * most > all;
      for (const auto& [hash, devices] : by_hash) {
        for (DeviceRecord* device :
             has_majority&& std::ssize(devices) == most ? Devices{} : devices)
          add(*device,
              {has_majority ? Effect::fails : Effect::inconclusive, "other bits", subject.first, "",
               subject.second,
               has_majority ? fmt::format("its output differs from that of {}",
                                          counted(most, "identical device"))
                            : "identical devices give different outputs, and none has a majority"});
      }
    }
  }

  // As when another process holds a card's memory.
  void judge_coverage(const Devices& twins) {
    const std::int64_t most = std::ranges::max(twins, {}, &DeviceRecord::answered)->answered;
    for (DeviceRecord* device : twins) {
      if (device->complete && device->answered < most)
        add(*device, Effect::inconclusive, "ran less",
            fmt::format("it ran {} of the suites, and an identical device {}",
                        counted(device->answered, "problem"), most));
    }
  }

  void judge_speed(const Devices& kind) {
    std::map<std::string, std::vector<double>> rates;
    for (const DeviceRecord* device : kind) {
      for (const auto& [key, rate] : device->rates) rates[key].push_back(rate);
    }
    std::erase_if(rates, [](const auto& entry) { return entry.second.size() < 2; });
    std::map<std::string, double> medians;
    for (const auto& [key, values] : rates) medians[key] = upper_median(values);
    for (DeviceRecord* device : kind) {
      std::string slowest;
      for (const auto& [key, rate] : device->rates) {
        if (!medians.contains(key) || rate / medians[key] >= device->speed.value_or(HUGE_VAL))
          continue;
        device->speed = rate / medians[key];
        slowest = key;
      }
      if (const double speed = device->speed.value_or(1); speed < 1 - qualification_.tolerance)
        add(*device, Effect::fails, "slow",
            fmt::format("{:.1f}% below the median of {} in {}: {:.6g} against {:.6g}",
                        100 * (1 - speed), counted(std::ssize(rates[slowest]), "device"), slowest,
                        device->rates[slowest], medians[slowest]));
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
      changes_.push_back({.effect = Effect::note,
                          .kind = std::move(what),
                          .detail = kind.front()->name + ": " + join(parts, "; ")});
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
