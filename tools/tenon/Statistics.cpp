#include "tools/tenon/Statistics.h"

#include "hal/Device.h"

#include <algorithm>

namespace tenon::cli {
namespace {

using Launch = hal::Program::Launch;

/// A counter never replaces a key that is there.
void addCounters(Json &json, const sdk::Counters &counters, uint64_t predictedCycles) {
  if (predictedCycles != 0)
    json["predicted_cycles"] = predictedCycles;
  if (const std::optional<std::string> resource = hal::limitingResource(counters))
    json["limited_by"] = *resource;
  for (const auto &[resource, share] : useOf(counters))
    json["use." + resource] = share;
  for (const auto &[name, value] : counters)
    json.emplace(name, value);
}

} // namespace

std::string formatJson(const Json &json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

size_t countLaunches(const hal::Program &program) {
  return std::ranges::count_if(program.steps, [](const hal::Program::Step &step) {
    return std::holds_alternative<Launch>(step);
  });
}

std::vector<std::string> targetNames(const hal::Program &program) {
  std::vector<std::string> names;
  std::ranges::transform(program.devices, std::back_inserter(names), &hal::Program::Device::name);
  return names;
}

Json toJson(const hal::Program::Node &node) {
  Json json = {{"node", node.name}, {"op", node.op}};
  if (!node.source.empty())
    json["source"] = node.source;
  return json;
}

Json describeNodes(const Launch &launch) {
  Json nodes = Json::array();
  for (const hal::Program::Node &node : launch.nodes)
    nodes.push_back(toJson(node));
  return nodes;
}

std::map<std::string, double> useOf(const sdk::Counters &counters) {
  constexpr std::string_view kBusy = "busy.";
  std::map<std::string, double> shares;
  const auto cycles = counters.find("cycles");
  if (cycles == counters.end() || cycles->second == 0)
    return shares;
  for (const auto &[name, value] : counters)
    if (name.starts_with(kBusy))
      shares[name.substr(kBusy.size())] =
          static_cast<double>(value) / static_cast<double>(cycles->second);
  return shares;
}

sdk::Counters totalCounters(const hal::Program &program, const hal::RunProfile &profile) {
  sdk::Counters totals;
  for (size_t device = 0; device < profile.totals.size(); ++device) {
    sdk::accumulate(totals, profile.totals[device]);
    if (profile.totals[device].contains("cycles"))
      totals["roofline_cycles"] += program.devices[device].rooflineCycles;
  }
  return totals;
}

Json makeStatistics(const CompiledModel &compiled, size_t variant, const hal::RunProfile &profile) {
  const hal::Program &program = compiled.program;
  const std::vector<hal::Fallback> fallbacks = fallbacksOf(program);
  Json statistics = {
      {"targets", targetNames(program)},
      {"compile_s", compiled.compileSeconds.value_or(0)},
      {"stages", Json::object()},
      {"variant", variant},
      {"predicted_ms", program.predicted.nanoseconds / 1e6},
      {"arena_bytes", arenaBytes(program)},
      {"kernels", countLaunches(program)},
      {"distinct_kernels", program.executables.size()},
      {"cached_kernels", compiled.cachedKernels},
      {"fallback_ops", fallbacks.size()},
      {"fallbacks", Json::array()},
  };
  for (const hal::StageTime &stage : compiled.stages)
    statistics["stages"][stage.name] = {{"wall_s", stage.seconds},
                                        {"cpu_s", stage.processorSeconds}};
  for (const hal::Fallback &fallback : fallbacks)
    statistics["fallbacks"].emplace_back(toJson(fallback.node))["reason"] = fallback.reason;

  uint64_t predictedCycles = 0;
  for (const hal::RunProfile::Launch &launch : profile.launches)
    predictedCycles += std::get<Launch>(program.steps[launch.step]).predictedCycles;
  addCounters(statistics, totalCounters(program, profile), predictedCycles);
  return statistics;
}

std::map<uint32_t, Layer> layersOf(const hal::RunProfile &profile) {
  std::map<uint32_t, Layer> layers;
  for (const auto &[step, device, record, start] : profile.launches) {
    Layer &layer = layers[step];
    layer.device = device;
    ++layer.runs;
    layer.nanoseconds += record.durationNs;
    sdk::accumulate(layer.counters, record.counters);
  }
  return layers;
}

Json describeLayers(const hal::Program &program, const hal::RunProfile &profile) {
  Json layers = Json::array();
  for (const auto &[step, layer] : layersOf(profile)) {
    const auto &launch = std::get<Launch>(program.steps[step]);
    Json json = {{"nodes", describeNodes(launch)},
                 {"target", program.devices[layer.device].name()},
                 {"kernel", launch.executable},
                 {"runs", layer.runs},
                 {"time_ns", layer.nanoseconds}};
    addCounters(json, layer.counters, layer.runs * launch.predictedCycles);
    layers.push_back(std::move(json));
  }
  return layers;
}

} // namespace tenon::cli
