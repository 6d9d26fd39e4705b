// The JSON form of a qualification.
#pragma once

#include "report/json_fields.h"

namespace dnnbench {

void fields(auto& io, Is<Telemetry> auto& telemetry) {
  io.optional("absent", telemetry.absent);
  io.optional("identity", telemetry.identity);
  io.optional("readings", telemetry.readings);
  io.optional("throttled", telemetry.throttled);
}

void fields(auto& io, Is<Corruption> auto& corruption) {
  io.field("time", corruption.time);
  io.field("launch", corruption.launch);
  io.field("place", corruption.place);
}

void fields(auto& io, Is<Soak> auto& soak) {
  io.required("problem", soak.problem);
  io.required("algorithm", soak.algorithm);
  io.required("hash", soak.hash);
  io.field("launches", soak.launches);
  io.field("busy_us", soak.busy_us);
  io.required("finished", soak.finished);
  io.field("changed", soak.changed);
  io.optional("changes", soak.changes);
  io.field("worst", soak.worst);
  io.optional("rerun", soak.rerun);
  io.optional("evidence", soak.evidence);
}

void fields(auto& io, Is<Failure> auto& failure) {
  io.required("problem", failure.problem);
  io.required("algorithm", failure.algorithm);
  io.required("status", failure.status);
  io.field("reason", failure.reason);
  io.optional("known_failure", failure.known_failure);
  io.field("position", failure.position);
  io.optional("rerun", failure.rerun);
  io.optional("evidence", failure.evidence);
}

void fields(auto& io, Is<DeviceRecord> auto& device) {
  io.required("host", device.host);
  io.required("index", device.index);
  io.field("verdict", device.verdict);
  io.field("reasons", device.reasons);
  io.optional("share_of_median", device.speed);
  io.required("name", device.name);
  io.field("software", device.software);
  io.field("plan", device.plan);
  io.field("sm_count", device.processors);
  io.field("started", device.started);
  io.optional("error", device.error);
  io.required("complete", device.complete);
  io.field("problems", device.problems);
  io.field("answered", device.answered);
  io.field("passes", device.passes);
  io.required("failures", device.failures);
  io.required("soaks", device.soaks);
  io.field("rates", device.rates);
  io.field("before", device.before);
  io.field("loaded", device.loaded);
  io.field("after", device.after);
  io.required("own_reasons", device.own_reasons);
}

void fields(auto& io, Is<Qualification> auto& qualification) {
  io.required("tolerance", qualification.tolerance);
  io.required("devices", qualification.devices);
  io.required("changes", qualification.changes);
}

}  // namespace dnnbench
