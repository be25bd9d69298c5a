#include "tools/tenon/Placement.h"

#include "hal/Declarations.h"
#include "tools/tenon/Whereabouts.h"

namespace tenon::cli {
namespace {

using hal::Program;

Json toJson(const hal::Cost &cost) {
  return {{"predicted_ns", cost.nanoseconds},
          {"predicted_joules", cost.joules ? Json(*cost.joules) : Json()}};
}

Json toJson(const Whereabouts &entry, const Program &program) {
  Json json = cli::toJson(entry.node);
  json["devices"] = entry.targets(program);
  json["predicted_ns"] = entry.nanoseconds();
  json["kernels"] = Json::array();
  for (const Program::Launch *launch : entry.launches) {
    Json kernel = {{"kernel", launch->executable},
                   {"device", program.deviceOf(*launch).name()},
                   {"node_count", launch->nodes.size()}};
    kernel.update(toJson(launch->predicted));
    json["kernels"].push_back(std::move(kernel));
  }
  json["refusals"] = Json::array();
  for (const Program::Refusal *refusal : entry.refusals)
    json["refusals"].push_back({{"target", refusal->target},
                                {"reason", refusal->reason},
                                {"fell_back", refusal->isFallback}});
  return json;
}

} // namespace

std::vector<const Program::Transfer *> crossingsOf(const Program &program) {
  std::vector<const Program::Transfer *> crossings;
  for (const Program::Step &step : program.steps)
    if (const auto *transfer = std::get_if<Program::Transfer>(&step))
      if (transfer->from.device != transfer->to.device)
        crossings.push_back(transfer);
  return crossings;
}

Json describeVariant(const Program &variant, const std::string &reason) {
  Json json = {{"targets", variant.targets}, {"serves", reason.empty()}};
  if (!reason.empty())
    json["reason"] = reason;
  json["inputs"] = Json::object();
  for (const Program::Input &input : variant.inputs)
    json["inputs"][input.name] = describeType(declare(variant, input));
  json.update(toJson(variant.predicted));
  json["constant_bytes"] = constantBytes(variant);
  json["arena_bytes"] = arenaBytes(variant);
  json["needs"] = Json::array();
  for (const Program::Device &device : variant.devices)
    json["needs"].push_back({{"target", device.name()},
                             {"plugin", device.plugin},
                             {"version", device.pluginVersion},
                             {"summary", device.machine.summary},
                             {"properties", device.machine.properties}});
  return json;
}

Json describePlacement(const Program &program) {
  Json json = toJson(program.predicted);
  json["nodes"] = Json::array();
  for (const Whereabouts &entry : whereaboutsOf(program))
    json["nodes"].push_back(toJson(entry, program));
  json["transfers"] = Json::array();
  for (const Program::Transfer *transfer : crossingsOf(program))
    json["transfers"].push_back({{"from", program.devices[transfer->from.device].name()},
                                 {"to", program.devices[transfer->to.device].name()},
                                 {"bytes", transfer->from.size}});
  return json;
}

} // namespace tenon::cli
